// A DSH plugin for tests: runs the JavaScript that tests/support/dsh.py posts to it on loopback.
import { renameSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

const AsyncFunction = (async () => {}).constructor

export function apply(ctx, { address, secret }) {
  const server = createServer(async (request, response) => {
    if (request.url !== `/${secret}`) return response.writeHead(404).end()
    const { source, values } = await json(request)
    try {
      await ctx.get('loader').await()
      const run = new AsyncFunction('ctx', ...Object.keys(values), source)
      response.end(JSON.stringify({ value: (await run(ctx, ...Object.values(values))) ?? null }))
    } catch (error) {
      response.end(JSON.stringify({ error: String(error?.stack ?? JSON.stringify(error)) }))
    }
  })
  server.unref().listen(0, '127.0.0.1', () => {
    writeFileSync(`${address}.new`, `http://127.0.0.1:${server.address().port}/${secret}`)
    renameSync(`${address}.new`, address)
  })
  ctx.effect(() => () => server.close())
}
