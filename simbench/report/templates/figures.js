// A figure's marks are [selector, text, x, y, and two corners], in shares of its width and height.
const REACH = 28; // Pixels from a mark within which a pointer or a finger still finds it.
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, PageDown: 10, PageUp: -10 };
const tip = document.getElementById("tip");
const dialog = document.querySelector("dialog");
const ring = Object.assign(document.createElement("div"), { className: "ring" });
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

// Laying out every figure at once would delay a large report by seconds. So each waits as text in
// a noscript element, until it is near the screen or is needed, or the browser has nothing to do.
function draw(plot) {
  const waiting = plot.querySelector("noscript");
  if (waiting) waiting.outerHTML = waiting.textContent;
}
const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && draw(entry.target)),
  { rootMargin: "600px" },
);
function drawWhenIdle() {
  const next = document.querySelector(".plot noscript");
  if (next) draw(next.parentNode);
  if (next) setTimeout(whenIdle, 50, drawWhenIdle);
}
const whenIdle = window.requestIdleCallback?.bind(window) ?? ((action) => action());
addEventListener("load", () => setTimeout(whenIdle, 300, drawWhenIdle));
addEventListener("redraw", () => isPrinting && all(".plot").forEach(draw));

function hideTip() {
  tip.hidden = true;
  ring.remove();
}

function placeTip() {
  if (tip.hidden) return;
  const { left, top, bottom } = ring.getBoundingClientRect();
  const [width, height] = [tip.offsetWidth, tip.offsetHeight];
  tip.style.left = `${clamp(left - width / 2, 4, document.documentElement.clientWidth - width - 4)}px`;
  tip.style.top = `${top - height - 8 > 48 ? top - height - 8 : bottom + 8}px`;
}

function showTip(plot, mark) {
  if (!mark) return hideTip();
  const [, text, x, y] = mark;
  Object.assign(plot.appendChild(ring).style, { left: `${100 * x}%`, top: `${100 * y}%` });
  (dialog.open ? dialog : document.body).append(tip); // A modal dialog covers all else.
  tip.hidden = false;
  tip.textContent = text;
  placeTip();
}

function nearest(plot, marks, event) {
  const { left, top, width, height } = plot.getBoundingClientRect();
  const [x, y] = [(event.clientX - left) / width, (event.clientY - top) / height];
  const away = (toX, toY) => Math.hypot((toX - x) * width, (toY - y) * height);
  const within = (value, a, b) => clamp(value, Math.min(a, b), Math.max(a, b));
  let [best, least] = [null, Infinity];
  for (const mark of marks) {
    const [, , pointX, pointY, x0, y0, x1, y1] = mark;
    const fromBox = away(within(x, x0, x1), within(y, y0, y1));
    // Among the bars and intervals that it touches, the nearest point wins.
    const distance = fromBox + 0.2 * Math.min(away(pointX, pointY), REACH);
    if (fromBox <= REACH && distance < least) [best, least] = [mark, distance];
  }
  return best;
}

for (const figure of all("figure")) {
  const plot = figure.querySelector(".plot");
  let marks, current;
  nearScreen.observe(plot);
  figure.addEventListener("click", () => draw(plot), { capture: true });
  const shown = () => (marks ??= dataOf(figure)).filter(([selector]) => !hidden.has(selector));
  const point = (event) => showTip(plot, (current = nearest(plot, shown(), event)));

  plot.addEventListener("pointermove", (event) => event.pointerType !== "touch" && point(event));
  plot.addEventListener("click", point);
  plot.addEventListener("pointerleave", (event) => event.pointerType !== "touch" && hideTip());
  plot.addEventListener("blur", hideTip);
  plot.addEventListener("keydown", (event) => {
    const choices = shown();
    const next = { Home: 0, End: choices.length - 1 }[event.key] ?? choices.indexOf(current) + STEPS[event.key];
    if (event.key === "Escape") hideTip();
    if (isNaN(next) || !choices.length) return;
    event.preventDefault();
    showTip(plot, (current = choices[clamp(next, 0, choices.length - 1)]));
    ring.scrollIntoView({ block: "nearest", inline: "nearest" });
  });

  figure.querySelector(".enlarge").addEventListener("click", () => {
    figure.style.paddingTop = `${plot.offsetHeight}px`; // The page behind keeps its place.
    dialog.querySelector(".scroll").append(plot);
    dialog.showModal();
    const putBack = () => {
      figure.style.paddingTop = "";
      figure.prepend(plot);
      hideTip();
    };
    dialog.addEventListener("close", putBack, { once: true });
  });

  figure.querySelector(".download").addEventListener("click", () => {
    const svg = plot.querySelector("svg").cloneNode(true);
    for (const n of hidden) all(`[data-selector="${n}"]`, svg).forEach((each) => each.remove());
    const { width, height } = svg.viewBox.baseVal;
    svg.setAttribute("width", `${width}pt`);
    svg.setAttribute("height", `${height}pt`);
    svg.removeAttribute("aria-hidden");
    download(`${figure.dataset.name}.svg`, new XMLSerializer().serializeToString(svg), "image/svg+xml");
  });
}

dialog.querySelector("button").addEventListener("click", () => dialog.close());
addEventListener("scroll", placeTip, { capture: true, passive: true });
addEventListener("redraw", hideTip);
addEventListener("pointerdown", ({ target }) => target.closest(".plot") || hideTip());
