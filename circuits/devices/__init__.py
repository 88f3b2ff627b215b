"""The built-in circuit elements. Each describes itself, and `place`s its equations."""
