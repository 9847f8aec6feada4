"""The types and the pure logic that the other folders share. It imports none of them."""
