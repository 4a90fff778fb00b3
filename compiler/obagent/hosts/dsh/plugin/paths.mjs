// Where a path really leads.
import { lstatSync, readlinkSync, realpathSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, sep } from 'node:path'

/**
 * Join without tidying `..` away: after a link, it leads to the parent of the link's target.
 * @param {string} folder
 * @param {string} path
 */
export const under = (folder, path) => (isAbsolute(path) ? path : folder + sep + path)

/**
 * Resolve each link in an absolute path whose end need not exist.
 * @param {string} path
 * @returns {string}
 */
export function real(path) {
  try {
    return realpathSync.native(path)
  } catch (error) {
    const { code } = /** @type {NodeJS.ErrnoException} */ (error)
    if (code !== 'ENOENT' || dirname(path) === path) throw error
  }
  const here = location(path)
  const isLink = lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink()
  return isLink ? real(under(dirname(here), readlinkSync(here))) : here
}

/**
 * Like `real`, but where the last name is a link: the link's own place.
 * @param {string} path
 */
const location = (path) => join(real(dirname(path)), basename(path))

/**
 * Say whether `path` is `folder` or lies in it. Both are real.
 * @param {string} folder
 * @param {string} path
 */
export const contains = (folder, path) =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep)

/**
 * For a browser.
 * @param {string} text
 */
export const withoutLocalPath = (text) => text.replace(/(^\/|[\s'"])\/\S*/g, '$1/…')
