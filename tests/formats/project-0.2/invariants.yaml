# What must hold of this project's storage. `pytest --invariants` proves it.
version: 1

subjects:
  shop:
    source: shop

invariants:
  # Under a lasting lock or a full disk, a write either raises or is stored.
  write.errors_surface:
    except_at:
      shop: ['shop/db.py:execute']
