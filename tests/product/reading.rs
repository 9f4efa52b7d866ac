//! `import`, `export`, `list`, `show`, `lint`, `diff` and `report`.

mod corpus;
