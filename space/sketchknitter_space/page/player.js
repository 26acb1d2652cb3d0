// Frame playback with a slider and a Play button. With "Loop" checked, playback alternates direction.

import { prefersReducedMotion } from "./dom.js";

const HOLD_TICKS = 5; // timer ticks for which a loop holds its first and last frames

export class Player {
  #timer = null;
  #direction = 1;
  #heldTicks = 0;

  constructor(controls, intervalMs, showFrame) {
    this.slider = controls.querySelector("[type=range]");
    this.button = controls.querySelector("button");
    this.loop = controls.querySelector("[type=checkbox]");
    Object.assign(this, { intervalMs, showFrame });

    this.button.onclick = () => (this.#timer ? this.pause() : this.play());
    this.slider.oninput = () => {
      this.pause();
      showFrame(this.slider.valueAsNumber);
    };
    this.loop?.addEventListener("change", () => this.loop.checked && !this.button.disabled && this.play());
  }

  // Reset to `frameCount` frames, and autoplay unless the user prefers reduced motion.
  loadFrames(frameCount) {
    this.slider.max = frameCount - 1;
    this.slider.disabled = this.button.disabled = false;
    this.#seekFrame(frameCount - 1);
    if (!prefersReducedMotion) this.play();
  }

  play() {
    this.pause();
    if (this.slider.value === this.slider.max) this.#seekFrame(0);
    this.#direction = 1;
    this.#timer = setInterval(() => this.#advanceFrame(), this.intervalMs);
    this.button.textContent = "Pause";
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = null;
    this.button.textContent = "Play";
  }

  #advanceFrame() {
    if (!this.slider.offsetParent) return; // the tab is hidden
    const next = this.slider.valueAsNumber + this.#direction;
    if (next >= 0 && next <= Number(this.slider.max)) return this.#seekFrame(next);
    if (!this.loop?.checked) return this.pause();
    this.#heldTicks = (this.#heldTicks + 1) % HOLD_TICKS;
    if (!this.#heldTicks) this.#direction *= -1;
  }

  #seekFrame(index) {
    this.slider.value = index;
    this.showFrame(index);
  }
}
