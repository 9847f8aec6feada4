version: 2

subjects:
  shop:
    source: shop
    upgrades_from: stores

invariants:
  write.errors_surface:
    except_at:
      shop: ['shop/cache.py:put']
  upgrade.opens_earlier_stores:
