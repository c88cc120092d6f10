// Runs live.js in a box of its own, and reads the clock in each picture that it shows.
async (name, target) => {
  const { watch } = await import("/static/live.js");
  const box = Object.assign(document.createElement("div"), { id: name });
  Object.assign(box.style, { position: "fixed", top: 0, left: 0, zIndex: 1000 });
  document.body.append(box);

  const bits = 32;
  const lens = new OffscreenCanvas(bits, 2).getContext("2d", { willReadFrequently: true });
  lens.imageSmoothingEnabled = false;
  const viewer = { box, state: {}, frames: [], damaged: 0, began: Date.now() };
  window[name] = viewer;

  const look = () => {
    if (!box.isConnected) return;
    requestAnimationFrame(look);
    const picture = box.querySelector("canvas, video");
    if (!picture) return;
    lens.drawImage(picture, 0, 0, bits, 2);
    const { data } = lens.getImageData(0, 0, bits, 2);
    let ms = 0;
    for (let bit = 0; bit < bits; bit++) {
      const set = data[4 * bit] > 128;
      if (set === data[4 * (bits + bit)] > 128) return viewer.damaged++;
      if (set) ms += 2 ** bit;
    }
    if (ms === viewer.last) return;
    viewer.last = ms;
    const now = Date.now();
    viewer.frames.push({ ...picture.dataset, sinceStartMs: now - viewer.began, ageMs: (now - ms) % 2 ** bits });
  };
  const stop = watch(box, target, (state) => {
    viewer.state = state;
  });
  viewer.stop = () => {
    stop();
    viewer.leftBehind = box.childElementCount;
    box.remove();
  };
  look();
  return true;
}
