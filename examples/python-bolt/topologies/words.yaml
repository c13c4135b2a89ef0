bolts:
  words: {use: split-words, from: lines, with: {shortest: 2}}
  tally: {use: count, from: words, with: {table: counts, key: word}}
