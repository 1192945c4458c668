import './styles/tokens.css';
import './styles/base.css';
import './styles/controls.css';
import './styles/shell.css';
import { createRoot } from 'react-dom/client';
import { App } from './shell/app.js';

createRoot(document.getElementById('root')!).render(<App />);
