import { expect, test } from "vitest";

test("Passes", () => {});
test("Fails", () => expect(2).toBe(0));
test("GET /users", () => {});
test.skip("GET /users/:id", () => {});
