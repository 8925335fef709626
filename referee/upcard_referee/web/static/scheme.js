// The button that switches between light and dark. The browser remembers the choice.

const KEY = "upcard-scheme";
const { dataset } = document.documentElement;

// A browser may refuse storage, for example to a page that is opened from a file.
try {
  const saved = localStorage.getItem(KEY);
  if (saved) dataset.scheme = saved;
} catch {}

document.getElementById("scheme").addEventListener("click", () => {
  const dark = dataset.scheme
    ? dataset.scheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.scheme = dark ? "light" : "dark";
  try {
    localStorage.setItem(KEY, dataset.scheme);
  } catch {}
});
