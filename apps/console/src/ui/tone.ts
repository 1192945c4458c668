/** A tone selects a colour. An element with `data-tone` has the CSS variables `--tone` and `--tone-soft`. */
export type Tone = 'neutral' | 'accent' | 'success' | 'warning' | 'danger' | 'teal' | 'violet';
