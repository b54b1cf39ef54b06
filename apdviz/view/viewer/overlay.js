// What is drawn flat, over the 3D image: markers, titles, the axis triad and the legend.

const POLYGONS = { "triangle-up": [3, 1.35, 1.35], square: [4, 1.3, 1.3], star: [10, 1.4, 0.6] };

function drawMark(pen, x, y, size, mark, sealed) {
  pen.beginPath();
  const polygon = POLYGONS[mark.symbol];
  if (!polygon) pen.arc(x, y, size, 0, 2 * Math.PI);
  for (let n = 0; polygon && n < polygon[0]; n++) {
    const angle = (2 * Math.PI * (n + (polygon[0] === 4) / 2)) / polygon[0];
    const reach = size * polygon[1 + (n % 2)];
    pen.lineTo(x + reach * Math.sin(angle), y - reach * Math.cos(angle));
  }
  pen.closePath();
  Object.assign(pen, { fillStyle: mark.colour, strokeStyle: "white", lineWidth: size / 4 });
  pen.fill();
  pen.stroke();
  if (sealed) drawMark(pen, x, y, size / 2.4, { colour: "black" });
}

// Returns where each marker landed, the nearest last.
function drawMarkers(pen, scene, panel, rig, box, style) {
  const placed = panel.markers
    .flatMap((marker) =>
      marker.at.map((point) => {
        const [x, y, near] = rig.project(point);
        return { marker, near, x: box.x + box.width / 2 + (x * box.height) / 2, y: ((1 - y) * box.height) / 2 };
      }),
    )
    .filter(({ x }) => x > box.x && x < box.x + box.width)
    .sort((a, b) => a.near - b.near);
  const size = style.font * Math.min(0.38, Math.max(0.14, 2.4 / Math.sqrt(placed.length)));
  for (const { marker, near, x, y } of placed) {
    pen.globalAlpha = Math.min(1, 0.85 + 0.5 * near);
    const radius = size * (1 + 0.2 * near);
    drawMark(pen, x, y, radius, scene.marks[marker.kind], marker.sealed);
    if (marker.site && marker.site === scene.selected) {
      pen.beginPath();
      pen.arc(x, y, radius * 1.9, 0, 2 * Math.PI);
      Object.assign(pen, { strokeStyle: style.text, lineWidth: size / 3.5 });
      pen.stroke();
    }
  }
  pen.globalAlpha = 1;
  return placed;
}

function drawText(pen, text, x, y, style, { align = "left", weight = 400, colour = style.text, width } = {}) {
  pen.font = `${weight} ${style.font}px ${style.family}`;
  Object.assign(pen, { textAlign: align, textBaseline: "middle", lineJoin: "round" });
  Object.assign(pen, { fillStyle: colour, strokeStyle: style.background, lineWidth: style.font / 4 });
  pen.strokeText(text, x, y, width);
  pen.fillText(text, x, y, width);
  return pen.measureText(text).width;
}

function drawTriad(pen, cell, rig, x, y, style) {
  cell.forEach((vector, n) => {
    const colour = ["#D55E00", "#009E73", "#0072B2"][n];
    const [dx, dy] = [dot(unit(vector), rig.right), -dot(unit(vector), rig.up)].map((v) => v * style.font);
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(x + 1.7 * dx, y + 1.7 * dy);
    Object.assign(pen, { strokeStyle: colour, lineWidth: style.font / 6 });
    pen.stroke();
    drawText(pen, "abc"[n], x + 2.3 * dx, y + 2.3 * dy, style, { align: "center", weight: 600, colour });
  });
}

function drawLegend(pen, scene, width, y, style) {
  pen.font = `400 ${style.font}px ${style.family}`;
  const steps = scene.legend.map(({ text }) => pen.measureText(text).width + 2 * style.font);
  let x = (width - steps.reduce((a, b) => a + b, 0)) / 2 + style.font;
  scene.legend.forEach((entry, n) => {
    drawMark(pen, x, y, 0.42 * style.font, scene.marks[entry.kind] ?? entry, entry.sealed);
    drawText(pen, entry.text, x + 0.75 * style.font, y, style);
    x += steps[n];
  });
}

function drawColourBar(pen, bar, right, y, style) {
  const end = right - drawText(pen, bar.high, right, y, style, { align: "right" }) - style.font / 2;
  const start = end - 7 * style.font;
  const gradient = pen.createLinearGradient(start, 0, end, 0);
  bar.stops.forEach((colour, n) => gradient.addColorStop(n / (bar.stops.length - 1), colour));
  pen.fillStyle = gradient;
  pen.fillRect(start, y - style.font / 3, end - start, style.font / 1.5);
  drawText(pen, bar.low, start - style.font / 2, y, style, { align: "right" });
}

function drawOverlay(pen, scene, rig, width, height, style) {
  const panelWidth = width / scene.panels.length;
  const placed = scene.panels.flatMap((panel, n) => {
    const box = { x: n * panelWidth, width: panelWidth, height };
    const markers = drawMarkers(pen, scene, panel, rig, box, style);
    const heading = { align: "center", weight: 600, width: panelWidth - 20 };
    drawText(pen, panel.title, box.x + panelWidth / 2, style.font, { ...style, font: 1.15 * style.font }, heading);
    return markers;
  });
  drawTriad(pen, scene.cell, rig, 3 * style.font, height - 3 * style.font, style);
  drawLegend(pen, scene, width, height - 0.8 * style.font, style);
  if (scene.colourBar) drawColourBar(pen, scene.colourBar, width - 8, height - 2.4 * style.font, style);
  return placed;
}
