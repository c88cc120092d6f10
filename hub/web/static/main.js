const secret = new URLSearchParams(location.hash.slice(1)).get("signin");
history.replaceState(null, "", "/");
const answer = await (secret
  ? fetch("/api/v1/signin", { method: "POST", body: JSON.stringify({ secret }) })
  : fetch("/api/v1/status"));
document.body.dataset.signedIn = String(answer.ok);
