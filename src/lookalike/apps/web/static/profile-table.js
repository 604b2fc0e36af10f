// Search, sorting and pagination of a profile table. The server renders one page at a time.

import { refreshRegions } from "./regions.js";

const SEARCH_DELAY_MS = 120;

/** Return the current page number, from 1, and the number of pages. */
function getPosition() {
  const { page, pageCount } = document.getElementById("profile-range").dataset;
  return { page: Number(page), pageCount: Number(pageCount) };
}

/** Mark the buttons that lead nowhere. Unlike `disabled`, this keeps the focus on them. */
function updateButtons() {
  const { page, pageCount } = getPosition();
  document.getElementById("previous").setAttribute("aria-disabled", page === 1);
  document.getElementById("next").setAttribute("aria-disabled", page === pageCount);
}

/** Show a page of the rows that match `filterForm`. */
async function showPage(filterForm, page) {
  const query = new URLSearchParams([...new FormData(filterForm), ["page", page]]);
  await refreshRegions(`${location.pathname}?${query}`, ["profile-rows", "profile-range"]);
  updateButtons();
}

/** Attach the listeners of the filter form and of the pagination. */
export function initializeProfileTable(filterForm) {
  let timer;
  filterForm.addEventListener("input", (event) => {
    clearTimeout(timer);
    timer = setTimeout(showPage, event.target.type === "search" ? SEARCH_DELAY_MS : 0, filterForm, 1);
  });
  for (const [id, step] of Object.entries({ previous: -1, next: 1 })) {
    const button = document.getElementById(id);
    button.onclick = async () => {
      if (button.getAttribute("aria-disabled") === "true") return;
      await showPage(filterForm, getPosition().page + step);
      filterForm.scrollIntoView();
    };
  }
  updateButtons();
}
