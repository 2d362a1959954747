(() => {
  const [form, search, severity, matches] = ["filter", "search", "severity", "matches"].map((id) => document.getElementById(id));
  const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  // The names of all figures stand in every column's details, and would match any search.
  const textOf = (item) => [...item.children].filter((part) => part.tagName !== "DETAILS").map((part) => part.textContent).join(" ");
  const items = [...document.querySelectorAll("[data-item]")].map((item) => [item, fold(`${textOf(item)} ${item.dataset.words ?? ""}`)]);

  function filter() {
    const words = fold(search.value).split(/\s+/).filter(Boolean);
    let shown = 0;
    for (const [item, text] of items) {
      const levels = item.dataset.item.split(" ");
      item.hidden = !words.every((word) => text.includes(word)) || (severity.value !== "" && !levels.includes(severity.value));
      shown += !item.hidden;
    }
    const active = words.length > 0 || severity.value !== "";
    matches.value = active ? `${shown} ${matches.dataset.label}` : "";
    const holdsOne = (part) => part.querySelector("[data-item]:not([hidden])") !== null;
    for (const group of document.querySelectorAll("section, [data-group], details.more")) group.hidden = active && !holdsOne(group);
    for (const folded of document.querySelectorAll("details")) if (holdsOne(folded)) folded.open = active;
  }

  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    const target = link && document.getElementById(link.getAttribute("href").slice(1));
    if (!target) return;
    // Inside a notebook's frame, following a link would load the notebook's own address.
    if (window !== window.top) event.preventDefault();
    if (target.closest("[hidden]")) {
      form.reset();
      filter();
    }
    target.scrollIntoView();
  });
})();
