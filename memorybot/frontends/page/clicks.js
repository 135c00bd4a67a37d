// Reports clicks on the buttons in the page's HTML, and scrolls where the script asks. See tab.py.

const PHONE = matchMedia("(max-width: 768px)");
const SETTLING_MS = [0, 100, 300]; // the elements above may still be getting their content

export default function ({ data, setTriggerValue }) {
  const onClick = (event) => {
    const button = event.target.closest("[data-action]");
    if (button) setTriggerValue("clicked", button.dataset.action);
  };
  // A list that was unfolded while the page was loading is still empty.
  const unfolded = !window.memorybotOnClick && document.querySelector("details[open] > summary[data-action]");
  if (unfolded) setTriggerValue("clicked", unfolded.dataset.action);
  // One listener, however often this runs.
  document.removeEventListener("click", window.memorybotOnClick);
  document.addEventListener("click", (window.memorybotOnClick = onClick));
  document.documentElement.dataset.listening = "";

  if (data.request && data.request !== window.memorybotScrolled) {
    window.memorybotScrolled = data.request;
    for (const delay of SETTLING_MS) setTimeout(() => scrollTo(data.to), delay);
    // On a phone the side bar covers the chat, where the result of a click shows.
    const open = '[data-testid="stSidebar"][data-collapsed="false"]';
    if (PHONE.matches) document.querySelector(`${open} [data-testid="stSidebarCollapseButton"] button`)?.click();
  }
}

function scrollTo(id) {
  const main = document.querySelector(".stMain");
  if (id) document.getElementById(id)?.scrollIntoView({ block: "center" });
  else main?.scrollTo({ top: main.scrollHeight });
}
