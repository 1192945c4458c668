import { lazy } from 'react';
import type { Route } from '../shell/router.js';

export const RUN_ROUTES: Route[] = [
  { path: '/runs', page: lazy(() => import('./runs-page.js')) },
  { path: '/runs/:id', page: lazy(() => import('./run-page.js')) },
  { path: '/runs/:id/compare', page: lazy(() => import('./compare-page.js')) },
  { path: '/approvals', page: lazy(() => import('./approvals-page.js')) },
];
