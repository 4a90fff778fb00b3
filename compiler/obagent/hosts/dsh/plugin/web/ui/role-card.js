// What a role is, how far it is trusted and what it may do.
import { h, React, ui } from './dsh.js'
import { rulesOf } from './words.js'

/** @import { PublicRole } from '../public.js' */
/** @import { Translate } from './page.js' */

const GROUPS = /** @type {const} */ ([
  ['granted', 'success'],
  ['notGranted', 'outline'],
  ['denied', 'danger'],
])

/** @param {{role: PublicRole, t: Translate}} props */
export function RoleCard({ role, t }) {
  const { name, version, trust, description, tags, digest } = role
  const rules = rulesOf(role, t)
  const groups = GROUPS.map(([group, tone]) => {
    const powers = role[group].map((power) => h(ui.Tag, { key: power, tone }, power))
    return fact(t(group), powers.length ? powers : t('none'))
  })
  return h(
    'article',
    { className: 'obagent-card' },
    h(
      'header',
      null,
      h('h3', null, name),
      h('span', { className: 'obagent-note' }, version),
      h(ui.Tag, { tone: trust === 'reference' ? 'info' : 'warning' }, t(trust)),
    ),
    h('p', null, description),
    h(
      'dl',
      null,
      ...groups,
      rules && fact(t('rules'), rules),
      tags.length > 0 && fact(t('tags'), tags.join(t('comma'))),
      fact(t('digest'), h('code', null, digest)),
    ),
  )
}

/**
 * @param {string} term
 * @param {import('react').ReactNode} value
 */
const fact = (term, value) => h(React.Fragment, null, h('dt', null, term), h('dd', null, value))
