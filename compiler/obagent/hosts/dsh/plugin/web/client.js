// What DSH's page loads. Any error here would blank the whole page, so this only fetches the
// modules in ui/, and catches whatever they throw.
window.__ModuleLoader__.load({
  id: 'obagent-web',
  factory: (require) => ({
    apply(ctx) {
      const load = (/** @type {string} */ name) =>
        import(new URL(`api/obagent/ui/${name}`, document.baseURI).href)
      load('dsh.js')
        .then(({ borrow }) => borrow(require))
        .then(() => load('main.js'))
        .then((plugin) => ctx.plugin(plugin))
        .catch((error) => console.error('obagent: no dock and no role picker:', error))
    },
  }),
})
