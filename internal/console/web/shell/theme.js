// Light or dark: as the system has it, unless the user has chosen the other.

const storageKey = 'osiris.theme';

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(storageKey) ?? 'system';
}

export function toggleTheme() {
  if (localStorage.getItem(storageKey) === other()) localStorage.removeItem(storageKey);
  else localStorage.setItem(storageKey, other());
  applyTheme();
}

function other() {
  return matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
}
