import { lazy } from 'react';
import { OPERATION_ROUTES } from './operation/routes.js';
import { RUN_ROUTES } from './runs/routes.js';
import type { Route } from './shell/router.js';

const FlowsPage = lazy(() => import('./flows/flows-page.js'));
const EditorPage = lazy(() => import('./editor/editor-page.js'));

export const ROUTES: Route[] = [
  { path: '/', page: lazy(() => import('./overview/home-page.js')) },
  { path: '/flows', page: FlowsPage },
  { path: '/flows/:name', page: EditorPage },
  { path: '/flows/:name/heat', page: lazy(() => import('./overview/heat-page.js')) },
  ...RUN_ROUTES,
  ...OPERATION_ROUTES,
];
