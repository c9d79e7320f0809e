// The console's pages. To add one, write pages/NAME.js and add a line here. Its default export takes
// a Page (lib/router.js) and returns its content; pages/locks.js is a short example. Any file in
// styles/ is loaded. A line with `menu` is in the side bar, and `g` then its `key` goes there. One with `needs`
// is only for that role; has() in lib/session.js tells which actions to offer.

/** @type {import('./lib/router.js').Route[]} */
export const routes = [
  { path: '/cluster', menu: 'Cluster', icon: 'cluster', key: 'c', load: () => import('./pages/cluster.js') },
  { path: '/instances', menu: 'Instances', icon: 'list', key: 'i', load: () => import('./pages/instances.js') },
  { path: '/instances/:id', load: () => import('./pages/instance.js') },
  { path: '/processes', menu: 'Processes', icon: 'flow', key: 'p', load: () => import('./pages/processes.js') },
  { path: '/processes/:name', load: () => import('./pages/process.js') },
  { path: '/editor', menu: 'Editor', icon: 'code', key: 'e', load: () => import('./pages/editor.js') },
  { path: '/triggers', menu: 'Triggers', icon: 'bolt', key: 't', load: () => import('./pages/triggers.js') },
  { path: '/schedules', menu: 'Schedules', icon: 'calendar', key: 's', load: () => import('./pages/schedules.js') },
  { path: '/locks', menu: 'Locks', icon: 'lock', key: 'l', load: () => import('./pages/locks.js') },
  { path: '/items', menu: 'Items', icon: 'box', key: 'm', load: () => import('./pages/items.js') },
  { path: '/catalog', menu: 'Catalog', icon: 'book', key: 'a', load: () => import('./pages/catalog.js') },
  { path: '/sources', menu: 'Sources', icon: 'database', key: 'd', load: () => import('./pages/sources.js') },
  { path: '/views', menu: 'Views', icon: 'table', key: 'v', load: () => import('./pages/views.js') },
  { path: '/views/:name', load: () => import('./pages/view.js') },
  { path: '/access', menu: 'Access', icon: 'key', key: 'u', needs: 'admin', load: () => import('./pages/access.js') },
];
