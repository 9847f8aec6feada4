version: 2
subjects:
  shop:
    write.errors_surface: {gate: enforced, unit: covered, except at: ["shop/db.py:execute"]}
