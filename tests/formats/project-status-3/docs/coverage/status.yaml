version: 3
subjects:
  shop:
    upgrade.opens_earlier_stores: {gate: enforced, unit: covered}
    write.errors_surface: {gate: enforced, unit: covered, except at: ["shop/cache.py:put"]}

sites:
  shop:
    "shop/cache.py:execute":
      - {status: caller, checks: [write.errors_surface]}
    "shop/cache.py:put":
      - {status: known fault, checks: [write.errors_surface], statements: ["INSERT cache"], known as: ["shop/cache.py:execute"]}
    "shop/cache.py:rename":
      - {status: covered, checks: [write.errors_surface], statements: ["UPDATE cache"]}
    "stores/1/cache.sql:store":
      - {status: covered, checks: [upgrade.opens_earlier_stores]}
