// Runs in the canvas before the caller's HTML, and answers the app. That HTML can tamper
// with all of it, so the app trusts no answer. The block keeps these names out of its way.
{
  // Some browsers let WebRTC past a content security policy.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) Reflect.deleteProperty(window, name);

  // Following a link would only end the page.
  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[href]");
    if (!link) return;
    event.preventDefault();
    document.getElementById(link.getAttribute("href")?.replace(/^#/, "") ?? "")?.scrollIntoView();
  });

  /** Copies a node with the state that markup does not hold. @param {Node} node @returns {Node | string} */
  const copy = (node) => {
    if (!(node instanceof HTMLElement || node instanceof SVGElement)) return node instanceof Text ? node.data : "";
    if (node.matches("script, noscript")) return "";
    const drawn = node instanceof HTMLCanvasElement;
    const twin = /** @type {HTMLElement} */ (drawn ? new Image() : node.cloneNode());
    if (drawn) twin.setAttribute("src", node.toDataURL());
    else twin.append(...Array.from(node.childNodes, copy));
    if (drawn || node.getAnimations().length > 0) {
      const style = getComputedStyle(node);
      for (const property of style) twin.style.setProperty(property, style.getPropertyValue(property));
      twin.style.animation = "none";
    }
    if (node instanceof HTMLInputElement) twin.setAttribute("value", node.value);
    if (node instanceof HTMLInputElement) twin.toggleAttribute("checked", node.checked);
    if (node instanceof HTMLOptionElement) twin.toggleAttribute("selected", node.selected);
    if (node instanceof HTMLTextAreaElement) twin.textContent = node.value;
    for (const name of twin.getAttributeNames()) {
      if (!/^(xlink:)?[a-z_][\w.-]*$/i.test(name) || name === "xmlns") twin.removeAttribute(name); // XML would refuse it
    }
    return twin;
  };

  /** No page may read its own pixels, but the browser will draw a copy of it that is wrapped in SVG. */
  const snapshot = async () => {
    const root = document.documentElement;
    const page = /** @type {HTMLElement} */ (copy(root));
    Object.assign(page.style, { position: "relative", left: `${-scrollX}px`, top: `${-scrollY}px`, minHeight: "100%" });
    // A body's background fills the window, but only in a document of its own.
    const { backgroundColor, backgroundImage } = getComputedStyle(root);
    if (backgroundColor === "rgba(0, 0, 0, 0)" && backgroundImage === "none") {
      page.style.background = getComputedStyle(document.body).background;
    }
    const size = `width="${innerWidth}" height="${innerHeight}"`;
    const markup = new XMLSerializer().serializeToString(page);
    const image = new Image();
    image.src = `data:image/svg+xml,${encodeURIComponent(
      `<svg xmlns="http://www.w3.org/2000/svg" ${size}><foreignObject ${size}>${markup}</foreignObject></svg>`,
    )}`;
    await image.decode();
    const canvas = document.createElement("canvas");
    Object.assign(canvas, { width: innerWidth * devicePixelRatio, height: innerHeight * devicePixelRatio });
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.fillStyle = "white";
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.drawImage(image, 0, 0, canvas.width, canvas.height);
    return new Promise((made) => canvas.toBlob(made));
  };

  /** @type {Record<string, (script: string) => Promise<unknown>>} */
  const answers = {
    ready: async () => true,
    // biome-ignore lint/security/noGlobalEval: running the caller's script is the command
    eval: async (script) => JSON.stringify(await window.eval(script)) ?? "null",
    snapshot,
  };

  addEventListener("message", ({ source, ports: [app] }) => {
    if (source !== parent || !app) return;
    app.onmessage = ({ data: { question, script }, ports: [asker] }) =>
      answers[question](script).then(
        (value) => asker.postMessage({ value }),
        (error) => asker.postMessage({ error: String(error) }),
      );
  });
}
