// The level slider. A trip to Python takes a tenth of a second, so while the slider is in use the
// levels on either side are fetched ahead, and those already seen are kept.

const LEVEL_STEP = 5; // per cent
const LEVELS_KEPT = 5;

class LevelSlider {
  constructor(parent, show) {
    this.show = show;
    this.box = element("label", parent, { className: "apd-level", textContent: "Level" });
    const range = { min: LEVEL_STEP, max: 100 - LEVEL_STEP, step: LEVEL_STEP };
    this.input = element("input", this.box, { type: "range", ...range });
    this.text = element("span", this.box);
    this.scenes = new Map();
    this.ask = null; // (event, percent); without it the slider is hidden
    this.input.oninput = this.input.onfocus = this.input.onpointerenter = () => this.update();
  }

  receive(scene) {
    this.box.style.display = scene.level && this.ask ? "" : "none";
    if (!scene.level || !this.ask) return this.show((this.shown = scene));
    // Python's level wins, unless the user has moved on from it.
    if (this.agreed === undefined || +this.input.value === this.agreed) this.input.value = scene.setting;
    if (scene.edition !== this.edition) this.scenes.clear();
    [this.edition, this.agreed, this.askedAt] = [scene.edition, scene.setting, null];
    this.scenes.delete(scene.level.percent);
    this.scenes.set(scene.level.percent, scene);
    if (this.scenes.size > LEVELS_KEPT) this.scenes.delete(this.scenes.keys().next().value);
    // During a quick drag, a level that has been passed is better than none.
    this.update(scene.level.percent === scene.setting ? scene : null);
  }

  update(fallback) {
    const wanted = +this.input.value;
    const scene = this.scenes.get(wanted) ?? fallback ?? this.shown;
    this.text.textContent = scene.level.text.replace("{}", wanted);
    if (scene.edition !== this.shown?.edition || scene.level.percent !== this.shown.level.percent) this.show(scene);
    this.shown = scene;
    if (this.askedAt && performance.now() - this.askedAt < 2000) return; // one request at a time
    const missing = (percent) => percent > 0 && percent < 100 && !this.scenes.has(percent);
    const ahead = this.input.matches(":focus, :hover") && [wanted + LEVEL_STEP, wanted - LEVEL_STEP].find(missing);
    const due = wanted !== this.agreed || missing(wanted);
    if (due || ahead) {
      this.askedAt = performance.now();
      this.ask(due ? "level" : "ahead", due ? wanted : ahead);
    }
  }
}
