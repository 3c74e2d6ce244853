// What was done, said once on the page that follows.

export async function leaveFor(address, notice, { isGone = false } = {}) {
  sessionStorage.setItem("notice", notice);
  if (isGone) location.replace(address); // Back must not lead to this page
  else location.assign(address);
  await new Promise((resolve) => addEventListener("pagehide", resolve)); // busy until then
}

export function takeNotice() {
  const notice = sessionStorage.getItem("notice") ?? "";
  sessionStorage.removeItem("notice");
  return notice;
}
