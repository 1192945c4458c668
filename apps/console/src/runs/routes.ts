import type { Route } from '../shell/router.js';

/** The pages under `/runs` and `/approvals`, each as `{ path: '/runs/:id', page: lazy(() => import(…)) }`. */
export const RUN_ROUTES: Route[] = [];
