name: words
label: Words
version: 1.0.0
components:
  - name: split-words
    label: Split into words
    type: storm-bolt
    description: Emits each word of a text.
    command: [python3, split.py]
    properties:
      - {name: shortest, label: Shortest word, type: integer, description: Words with fewer letters are left out., defaultValue: 1}
    inputs:
      - {key: default, description: tuples whose first field is a text}
    outputs:
      - {key: default, description: one tuple for each word, fields: [word]}
