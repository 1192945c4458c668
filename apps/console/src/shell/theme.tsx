import { Monitor, Moon, Sun } from 'lucide-react';
import { useLayoutEffect, useState, type ReactNode } from 'react';
import { IconButton } from '../ui/button.js';

const STORED_THEME = 'eddy.theme';
const THEMES = [
  { name: 'system', icon: Monitor },
  { name: 'light', icon: Sun },
  { name: 'dark', icon: Moon },
];

export function ThemeSwitch(): ReactNode {
  const [chosen, setChosen] = useState(() => localStorage.getItem(STORED_THEME));
  const theme = THEMES.find(({ name }) => name === chosen) ?? THEMES[0]!;
  const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]!.name;
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme.name;
  }, [theme]);
  function choose(): void {
    localStorage.setItem(STORED_THEME, next);
    setChosen(next);
  }
  return <IconButton icon={theme.icon} label={`Theme: ${theme.name}. Change to ${next}`} onClick={choose} />;
}
