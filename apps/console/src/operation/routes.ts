import { lazy } from 'react';
import type { Route } from '../shell/router.js';

export const OPERATION_ROUTES: Route[] = [
  { path: '/operation', page: lazy(() => import('./workers-page.js')) },
  { path: '/operation/limits', page: lazy(() => import('./limits-page.js')) },
  { path: '/operation/schedules', page: lazy(() => import('./schedules-page.js')) },
  { path: '/operation/variables', page: lazy(() => import('./variables-page.js')) },
  { path: '/operation/secrets', page: lazy(() => import('./secrets-page.js')) },
  { path: '/operation/keys', page: lazy(() => import('./keys-page.js')) },
  { path: '/operation/audit', page: lazy(() => import('./audit-page.js')) },
];
