import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['.ci/'] },
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  { files: ['examples/node/**'], languageOptions: { globals: globals.nodeBuiltin } },
  {
    files: ['internal/console/web/**'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-properties': ['error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property, message: 'Use lib/dom.js, which makes only text.' })),
      ],
    },
  },
];
