// One camera for all panels, and the gestures that move it.

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [0, 1, 2].map((n) => a[(n + 1) % 3] * b[(n + 2) % 3] - a[(n + 2) % 3] * b[(n + 1) % 3]);
const plus = (a, b, times = 1) => a.map((value, n) => value + times * b[n]);
const unit = (a) => a.map((value) => value / Math.hypot(...a));
const VIEW_ANGLE = 22; // degrees

class Rig {
  constructor() {
    this.camera = vtk.Rendering.Core.vtkCamera.newInstance({ viewAngle: VIEW_ANGLE });
    this.orthographic = false;
  }

  // Zoom and pan are relative to the box, so a change of supercell keeps the view.
  frame(edges, centres) {
    this.atoms = Array.from({ length: centres.length / 3 }, (_, n) => [...centres.subarray(3 * n, 3 * n + 3)]);
    this.corners = edges.flat();
    this.centre = this.corners.reduce((sum, corner) => plus(sum, corner, 1 / this.corners.length), [0, 0, 0]);
    this.radius = Math.max(...this.corners.map((corner) => Math.hypot(...plus(corner, this.centre, -1))));
  }

  lookAlong(back, up) {
    this.back = unit(back);
    this.right = unit(cross(up, this.back));
    this.up = cross(this.back, this.right);
    this.zoom = 1;
    this.pan = [0, 0];
    const offsets = [...this.corners, ...this.atoms].map((point) => plus(point, this.centre, -1));
    const reach = (axis) => offsets.reduce((most, offset) => Math.max(most, Math.abs(dot(offset, axis))), 0);
    this.fit = [this.right, this.up].map((axis) => (reach(axis) + 0.5) / this.radius);
  }

  // Down the shortest cell vector, where channels usually run, and a little off it for depth.
  reset(cell) {
    const [short, middle] = [...cell].sort((a, b) => Math.hypot(...a) - Math.hypot(...b));
    this.lookAlong(short, middle);
    this.turn(0.3, 0.2);
    this.lookAlong(this.back, this.up);
  }

  turn(sideways, downward) {
    this.back = unit(plus(plus(this.back, this.right, -sideways), this.up, downward));
    this.right = unit(cross(this.up, this.back));
    this.up = cross(this.back, this.right);
  }

  apply(aspect) {
    this.halfHeight = (1.16 * this.radius * Math.max(this.fit[1], this.fit[0] / aspect)) / this.zoom;
    const halfAngle = (VIEW_ANGLE * Math.PI) / 360;
    // Zooming narrows the lens, so the camera never enters the crystal.
    this.distance = (this.halfHeight * this.zoom) / Math.tan(halfAngle) + this.radius;
    this.focus = plus(plus(this.centre, this.right, this.pan[0] * this.radius), this.up, this.pan[1] * this.radius);
    this.camera.setFocalPoint(...this.focus);
    this.camera.setPosition(...plus(this.focus, this.back, this.distance));
    this.camera.setViewUp(...this.up);
    this.camera.setViewAngle((360 / Math.PI) * Math.atan(this.halfHeight / this.distance));
    this.camera.setParallelProjection(this.orthographic);
    this.camera.setParallelScale(this.halfHeight);
    const depth = this.radius + 25;
    this.camera.setClippingRange(Math.max(this.distance - depth, 1), this.distance + depth);
  }

  // x and y from the panel's centre in half-heights, and the nearness from -1 to 1.
  project(point) {
    const offset = plus(point, this.focus, -1);
    const near = dot(offset, this.back);
    const scale = (this.orthographic ? 1 : this.distance / (this.distance - near)) / this.halfHeight;
    return [dot(offset, this.right) * scale, dot(offset, this.up) * scale, near / this.radius];
  }
}

function listenForGestures(canvas, rig, redraw, click) {
  let travelled = 0;
  let last = null;
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    [last, travelled] = [event, 0];
  };
  canvas.onpointermove = (event) => {
    if (!last) return;
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    [last, travelled] = [event, travelled + Math.hypot(dx, dy)];
    if (event.shiftKey || event.buttons > 1) {
      const step = (2 * rig.halfHeight) / canvas.clientHeight / rig.radius;
      rig.pan = [rig.pan[0] - dx * step, rig.pan[1] + dy * step];
    } else rig.turn(dx / 150, dy / 150);
    redraw();
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (last && travelled < 4) click(event.offsetX, event.offsetY);
    last = null;
  };
  canvas.onpointerleave = () => canvas.blur();
  canvas.onwheel = (event) => {
    // Until the view is clicked, the wheel belongs to the page.
    if (!event.ctrlKey && document.activeElement !== canvas) return;
    event.preventDefault();
    rig.zoom = Math.min(Math.max(rig.zoom * Math.exp(-event.deltaY / 500), 0.3), 30);
    redraw();
  };
}
