"use strict";
// What tables and figures share: hidden selectors, downloads, the menus, copying and printing.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const dataOf = (element) => JSON.parse(element.querySelector("script").textContent);
const hidden = new Set();
let isPrinting = false;

function download(name, text, type) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

const hiding = document.head.appendChild(document.createElement("style"));
hiding.media = "screen";
for (const box of all("#selectors input")) {
  box.addEventListener("change", () => {
    hidden[box.checked ? "delete" : "add"](Number(box.value));
    hiding.textContent = [...hidden].map((n) => `[data-selector="${n}"] { display: none; }`).join("");
    document.querySelector("#selectors summary span").textContent = hidden.size ? ` (${hidden.size} hidden)` : "";
    dispatchEvent(new Event("redraw"));
  });
}

// On a wide screen the menus stand open beside the text. On a narrow one they cover it.
const menus = all("nav details");
const wide = matchMedia("(min-width: 70rem)");
const resetMenus = () => menus.forEach((menu) => (menu.open = wide.matches));
wide.addEventListener("change", resetMenus);
resetMenus();
addEventListener("click", ({ target }) => {
  for (const menu of wide.matches ? [] : menus) {
    if (!menu.contains(target) || target.closest("a")) menu.open = false;
  }
});
addEventListener("keydown", ({ key }) => key === "Escape" && resetMenus());

function unfold(hash) {
  const folded = document.getElementById(hash.slice(1))?.querySelector(":scope.table > details");
  if (folded) folded.open = true;
}
for (const link of all("a.evidence")) link.addEventListener("click", () => unfold(link.hash));
unfold(location.hash);

for (const button of all("[data-copies]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copies);
    let isCopied = true;
    try {
      await navigator.clipboard.writeText(source.innerText);
    } catch {
      // Some browsers keep the clipboard from a local file.
      getSelection().selectAllChildren(source);
      isCopied = document.execCommand("copy");
    }
    button.nextElementSibling.textContent = isCopied ? "Copied." : "Selected: now copy it by hand.";
  });
}

// Print shows the whole study, whatever is folded, filtered or hidden on the screen.
let unfoldedForPrint = [];
function setPrinting(value) {
  if (value === isPrinting) return;
  isPrinting = value;
  if (isPrinting) unfoldedForPrint = all(".table details:not([open])");
  for (const folded of unfoldedForPrint) folded.open = isPrinting;
  dispatchEvent(new Event("redraw"));
}
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").addEventListener("change", ({ matches }) => setPrinting(matches));
