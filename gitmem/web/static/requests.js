// Every request carries the token. Storage, unlike a cookie, belongs to this port alone.

const KEY = "gitmem-token";

export function takeTokenFromLink() {
  const address = new URL(location);
  if (!address.searchParams.has("token")) return;
  // A stale link must not replace a token that works.
  if (!document.getElementById("locked")) localStorage.setItem(KEY, address.searchParams.get("token"));
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

async function request(url, options = {}) {
  const headers = { "X-Gitmem-Token": localStorage.getItem(KEY) ?? "" };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("gitmem does not answer. Run `gitmem ui` again, and open its new link.");
  });
  if (response.headers.get("Content-Type")?.startsWith("text/plain")) {
    throw new Error(`gitmem answered: ${await response.text()}. Its terminal may say more.`);
  }
  return response;
}

export async function getPage(url) {
  return new DOMParser().parseFromString(await (await request(url)).text(), "text/html");
}

export async function post(url, fields) {
  const response = await request(url, { method: "POST", body: new URLSearchParams(fields) });
  if (response.status === 403) throw new Error("This link is out of date. Open the one that `gitmem ui` printed.");
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { isOutOfDate: [404, 409].includes(response.status) });
  return answer;
}
