// The 3D view: one canvas, a renderer for each panel, and a toolbar. It draws, moves and picks.

const EXPORT_WIDTH = 3840;
const PICK_RADIUS = 14; // pixels

function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

class Viewer {
  constructor() {
    this.root = Object.assign(document.createElement("div"), { className: "apd-viewer", viewer: this });
    this.stage = element("div", this.root, { className: "apd-stage" });
    this.window = vtk.Rendering.Core.vtkRenderWindow.newInstance();
    this.view = vtk.Rendering.OpenGL.vtkRenderWindow.newInstance();
    this.view.setContainer(this.stage);
    this.window.addView(this.view);
    this.overlay = element("canvas", this.stage, { className: "apd-overlay", tabIndex: 0, role: "img" });
    this.rig = new Rig();
    this.panels = [];
    this.frames = 0;
    this.onPick = null;
    this.buildToolbar();
    listenForGestures(this.overlay, this.rig, () => this.redraw(), (x, y) => this.pick(x, y));
    new ResizeObserver(() => this.redraw()).observe(this.stage);
    // A change of theme gives no event, only a new colour.
    this.stage.ontransitionend = () => this.redraw();
  }

  buildToolbar() {
    const bar = element("div", this.root, { className: "apd-toolbar" });
    this.levels = new LevelSlider(bar, (scene) => this.show(scene));
    const button = (textContent, title, action) =>
      element("button", bar, { textContent, title, onclick: (event) => (action(event.target), this.redraw()) });
    [..."abc"].forEach((axis, n) =>
      button(axis, `View along ${axis}`, () => this.rig.lookAlong(this.scene.cell[n], this.scene.cell[(n + 2) % 3])),
    );
    button("Reset", "Back to the first view", () => this.rig.reset(this.scene.cell));
    button("Orthographic", "Switch perspective off or on", (self) => {
      self.ariaPressed = this.rig.orthographic = !this.rig.orthographic;
    });
    button("PNG", "Save this view at high resolution", () => this.savePicture());
  }

  show(scene) {
    const fresh = scene.subject !== this.scene?.subject;
    const atomsChanged = fresh || scene.atomsKey !== this.scene.atomsKey;
    this.scene = scene;
    if (atomsChanged) this.rig.frame(scene.edges, scene.atoms.centres);
    if (fresh) this.rig.reset(scene.cell);
    while (this.panels.length > scene.panels.length) this.window.removeRenderer(this.panels.pop().renderer);
    scene.panels.forEach((panel, n) => this.fillPanel(n, panel, atomsChanged));
    this.overlay.ariaLabel = scene.panels.map((panel) => panel.title).join(" beside ");
    this.draw();
  }

  fillPanel(n, panel, atomsChanged) {
    const { scene } = this;
    if (!this.panels[n]) {
      const renderer = vtk.Rendering.Core.vtkRenderer.newInstance();
      renderer.setActiveCamera(this.rig.camera);
      this.window.addRenderer(renderer);
      this.panels[n] = { renderer };
    }
    const own = this.panels[n];
    if (atomsChanged || !own.atoms) own.atoms = atomActors(panel.atoms ?? scene.atoms);
    const outline = scene.plane?.map((corner, k) => [corner, scene.plane.at(k - 1)]);
    const actors = [
      ...own.atoms,
      lineActor(scene.edges, "#8A8F98"),
      ...(outline ? [lineActor(outline, "#CC79A7")] : []),
      ...panel.surfaces.flatMap((surface) => surfaceActors(surface, scene.shifts)),
    ];
    own.renderer.setViewport(n / scene.panels.length, 0, (n + 1) / scene.panels.length, 1);
    own.renderer.getActors().forEach((actor) => actors.includes(actor) || own.renderer.removeActor(actor));
    actors.forEach((actor) => own.renderer.addActor(actor));
  }

  redraw() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      this.draw();
    });
  }

  draw(scale = window.devicePixelRatio) {
    const { clientWidth: width, clientHeight: height } = this.stage;
    if (!this.scene || !width || !height) return;
    const css = getComputedStyle(this.stage);
    this.style = { text: css.color, background: css.backgroundColor, font: parseFloat(css.fontSize), family: css.fontFamily };
    const size = [Math.round(width * scale), Math.round(height * scale)];
    const background = css.backgroundColor.match(/[\d.]+/g).slice(0, 3).map((value) => value / 255);
    this.panels.forEach(({ renderer }) => renderer.setBackground(...background, 1));
    this.rig.apply(width / this.panels.length / height);
    this.view.setSize(...size);
    this.view.traverseAllPasses();
    [this.overlay.width, this.overlay.height] = size;
    const pen = this.overlay.getContext("2d");
    pen.scale(scale, scale);
    this.placed = drawOverlay(pen, this.scene, this.rig, width, height, this.style);
    this.frames++;
  }

  pick(x, y) {
    const gap = (spot) => Math.hypot(spot.x - x, spot.y - y) - spot.near;
    const [best] = this.placed.filter((spot) => spot.marker.site && gap(spot) < PICK_RADIUS).sort((a, b) => gap(a) - gap(b));
    if (best) this.onPick?.(best.marker.site);
  }

  savePicture() {
    this.draw(EXPORT_WIDTH / Math.max(this.stage.clientWidth, this.stage.clientHeight));
    const { width, height } = this.overlay;
    const picture = Object.assign(document.createElement("canvas"), { width, height });
    [this.view.getCanvas(), this.overlay].forEach((layer) => picture.getContext("2d").drawImage(layer, 0, 0));
    picture.toBlob((blob) => {
      const href = URL.createObjectURL(blob);
      Object.assign(document.createElement("a"), { href, download: "apdviz.png" }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
  }
}
