// The phone's key. It can sign, but no script can read it, not even this one.

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const SIGNED_PREFIX = "tendril companion 1\n";

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Makes the key if there is none. Only one tab may call it at a time. @returns {Promise<CryptoKeyPair>} */
export async function loadKey() {
  const opening = indexedDB.open("companion", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
  const db = await result(opening);
  try {
    const kept = await result(db.transaction("keys").objectStore("keys").get("node"));
    if (kept) return kept;
    const made = await crypto.subtle.generateKey(ALGORITHM, false, ["sign"]);
    const saving = db.transaction("keys", "readwrite", { durability: "strict" });
    saving.objectStore("keys").add(made, "node");
    await new Promise((saved, failed) => Object.assign(saving, { oncomplete: saved, onabort: () => failed(saving.error) }));
    return made;
  } finally {
    db.close();
  }
}

/** @param {CryptoKeyPair} pair @param {string} challenge */
export async function prove(pair, challenge) {
  const text = new TextEncoder().encode(SIGNED_PREFIX + challenge);
  return {
    key: base64(await crypto.subtle.exportKey("spki", pair.publicKey)),
    signature: base64(await crypto.subtle.sign(ALGORITHM, pair.privateKey, text)),
  };
}

/** @param {ArrayBuffer} bytes */
function base64(bytes) {
  return btoa(String.fromCharCode(...new Uint8Array(bytes)));
}
