const byId = (id) => document.getElementById(id);
const groups = [...document.querySelectorAll(".group")];
const texts = groups.map((group) => group.textContent.toLowerCase());

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const status = byId("status")?.value;
  groups.forEach((group, index) => {
    group.hidden = !words.every((word) => texts[index].includes(word)) || (!!status && group.dataset.status !== status);
  });
  byId("no-match").hidden = groups.some((group) => !group.hidden);
}

function openLinked() {
  const group = groups.find((group) => "#" + group.id === location.hash);
  if (group) group.open = true;
}

byId("tools").hidden = false;
byId("tools").addEventListener("input", filter);
byId("toggle").addEventListener("click", ({ target }) => {
  const open = target.textContent === "Open all";
  groups.forEach((group) => (group.open = open));
  target.textContent = open ? "Close all" : "Open all";
});
addEventListener("hashchange", openLinked);
openLinked();
