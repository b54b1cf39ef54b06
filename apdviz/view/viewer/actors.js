// From the packed scene to vtk.js actors. All geometry comes ready-made from Python.

const ARRAY_TYPES = { float32: Float32Array, uint32: Uint32Array, uint8: Uint8Array };

function unpack(bytes) {
  const { buffer } = bytes.slice(); // a copy, aligned for typed arrays
  const length = new DataView(buffer).getUint32(0, true);
  const header = new TextDecoder().decode(new Uint8Array(buffer, 4, length));
  return JSON.parse(header, (_, value) =>
    value?.dtype ? new ARRAY_TYPES[value.dtype](buffer, 4 + length + value.start, value.length) : value,
  );
}

const toRgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16) / 255);

function dataArray(name, values, numberOfComponents) {
  return vtk.Common.Core.vtkDataArray.newInstance({ name, values, numberOfComponents });
}

function pointCloud(points, colours, arrays = []) {
  const data = vtk.Common.DataModel.vtkPolyData.newInstance();
  data.getPoints().setData(points, 3);
  if (colours) data.getPointData().setScalars(dataArray("colours", colours, 3));
  arrays.forEach((array) => data.getPointData().addArray(array));
  return data;
}

function actorOf(mapperType, data, settings, look) {
  const mapper = vtk.Rendering.Core[mapperType].newInstance(settings);
  mapper.setInputData(data);
  const actor = vtk.Rendering.Core.vtkActor.newInstance();
  actor.setMapper(mapper);
  actor.getProperty().set({ ambient: 0.3, diffuse: 0.72, specular: 0.2, specularPower: 30, ...look });
  return actor;
}

function atomActors(atoms) {
  const actors = [];
  if (atoms.centres.length) {
    const data = pointCloud(atoms.centres, atoms.colours, [dataArray("radii", atoms.radii, 1)]);
    actors.push(actorOf("vtkSphereMapper", data, { scaleArray: "radii" }));
  }
  if (atoms.stickCentres.length) {
    const arrays = [dataArray("axes", atoms.stickAxes, 3), dataArray("sizes", atoms.stickSizes, 2)];
    const data = pointCloud(atoms.stickCentres, atoms.stickColours, arrays);
    actors.push(actorOf("vtkStickMapper", data, { orientationArray: "axes", scaleArray: "sizes" }));
  }
  return actors;
}

// One actor for each cell of the supercell.
function surfaceActors(surface, shifts) {
  if (!surface.triangles.length) return [];
  const data = pointCloud(surface.points, surface.colours);
  data.getPointData().setNormals(dataArray("normals", surface.normals, 3));
  const cells = new Uint32Array((surface.triangles.length / 3) * 4).fill(3);
  surface.triangles.forEach((point, n) => (cells[n + 1 + Math.floor(n / 3)] = point));
  data.getPolys().setData(cells);
  return shifts.map((shift) => {
    const actor = actorOf("vtkMapper", data, {}, { opacity: surface.opacity });
    actor.getProperty().setColor(...toRgb(surface.colour));
    actor.setPosition(...shift);
    return actor;
  });
}

function lineActor(segments, colour) {
  const data = pointCloud(Float32Array.from(segments.flat(2)));
  data.getLines().setData(Uint32Array.from(segments.flatMap((_, n) => [2, 2 * n, 2 * n + 1])));
  const actor = actorOf("vtkMapper", data, {}, { lighting: false });
  actor.getProperty().setColor(...toRgb(colour));
  return actor;
}
