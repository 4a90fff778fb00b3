import js from '@eslint/js'
import globals from 'globals'

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'no-unused-vars': ['error', { argsIgnorePattern: '^_$' }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  {
    files: ['**/*.mjs'],
    languageOptions: { globals: globals.nodeBuiltin },
    rules: {
      // The plugin is copied to where no package resolves.
      'no-restricted-imports': ['error', { patterns: [{ regex: '^(?!node:|\\.\\.?/)' }] }],
    },
  },
  {
    files: ['**/*.js'],
    languageOptions: { globals: globals.browser },
    rules: {
      // Nothing is bundled, so a browser gets only the files beside a module.
      'no-restricted-imports': ['error', { patterns: [{ regex: '^(?!\\./)' }] }],
    },
  },
]
