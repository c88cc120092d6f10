// Runs in the frame between the app and the canvas. The canvas could undo any rule of
// its own frame, but not of this one, which it cannot reach.

addEventListener("message", function present({ source, data, ports: [questions, farewell] }) {
  if (source !== parent) return;
  removeEventListener("message", present);
  const canvas = document.createElement("iframe");
  canvas.title = "Page from the hub";
  canvas.sandbox.add("allow-scripts");
  // An end tag in one piece would end the script that holds this text.
  const guest = `<script>${document.getElementById("guest")?.textContent}<${"/"}script>`;
  canvas.srcdoc = `<!doctype html>${guest}${data}`;
  let loads = 0;
  // A second load is the browser's refusal to go to another address.
  canvas.onload = () => (++loads === 1 ? canvas.contentWindow?.postMessage("", "*", [questions]) : farewell.postMessage(""));
  document.body.append(canvas);
});
