// The loader as a JavaScript user sees it. test_wasm.py compiles its `Store` into the given folder.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const folder = process.argv[2];
const { load, RunError } = await import(`${folder}/store.mjs`);
const file = readFileSync(`${folder}/store.wasm`);
const raises = (call, message) => assert.throws(call, (error) => error instanceof RunError && message.test(error.message));

test("int64 is given in any form", async () => {
  const model = await load();
  for (const ids of [[5, -1], [5n, -1n], Int32Array.of(5, -1), BigInt64Array.of(5n, -1n), { data: [5, -1], shape: [2] }]) {
    const [{ found, scaled }] = model(ids, 2 ** 40);
    assert.deepEqual(found, { dtype: "f32", shape: [2], data: Float32Array.of(5, 39999) });
    assert.deepEqual(scaled.data, BigInt64Array.of(5n << 40n, -1n << 40n));
  }
});

test("writes reach the caller's array, whatever its kind", async () => {
  const model = await load(file);
  for (const ids of [[5, -1], [5n, -1n], Int32Array.of(5, -1), BigInt64Array.of(5n, -1n)]) {
    const want = ids.map((x) => x + x);
    model.twice(ids);
    assert.deepEqual(ids, want);
  }
  raises(() => model.twice(Int32Array.of(2 ** 30)), /does not fit in 32 bits/);
});

test("what others write during a call stays", async () => {
  for (const data of [new Float32Array(6).fill(1), new Float32Array(new SharedArrayBuffer(28), 4).fill(1), Array(6).fill(1)]) {
    const other = Float32Array.of(1);
    const model = await load(file, { print: () => data.fill((other[0] = 7), 1) });
    model.first({ data, shape: [3], strides: [2] }, other);
    assert.deepEqual([...data, ...other], [2, 7, 7, 7, 7, 7, 7]);
  }
});

test("a dropped instance is freed, but not while a method or its state is held", async () => {
  let memory;
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = async (...given) => {
    const made = await instantiate(...given);
    ({ memory } = made.instance.exports);
    return made;
  };
  const model = await load(file).finally(() => (WebAssembly.instantiate = instantiate));
  const { forward } = model.instance(), { state } = model.instance(), sizes = [];
  forward([1, 2]);
  for (let round = 0; round < 8; ++round) {
    for (let i = 0; i < 300; ++i) model.instance()([1]);
    model.instance().dispose();
    for (let turn = 0; turn < 3; ++turn) await new Promise((resolve) => setTimeout(resolve, globalThis.gc()));
    sizes.push(memory.buffer.byteLength);
  }
  assert.ok(sizes.at(-1) - sizes[1] < 1 << 20, `${sizes}`);
  assert.deepEqual(forward([1])[1], [2, 1]);
  state.reset();
});

test("with --int32, what does not fit is an error", async () => {
  const model = await load(`${folder}/narrow.wasm`);
  assert.deepEqual(model([3], 7)[0].scaled, { dtype: "i64", shape: [1], data: Int32Array.of(21) });
  raises(() => model([3], 2 ** 30), /3221225472 does not fit in 32 bits/);
  raises(() => model([2 ** 31]), /argument 'ids' of forward: 2147483648 does not fit/);
});

test("errors name their cause and leave the model usable", async () => {
  const model = await load(file);
  raises(() => model([1], 0), /the scale is zero\n.*test_wasm.py:\d+/);
  raises(() => model([40000]), /out of range/);
  raises(() => model([1.5]), /argument 'ids' of forward: 1.5 is not an exact integer/);
  raises(() => model(new Float32Array(2)), /expected i64\[N\], got f32\[2\]/);
  raises(() => model({ data: [1], shape: [2] }), /1 numbers do not fit the shape/);
  raises(() => model({ data: [1, 2], shape: [2], strides: [2] }), /do not fit the shape/);
  raises(() => model([1], "x"), /argument 'scale'/);
  raises(() => model.methods.then(2 ** 32 + 5), /out of memory/);
  raises(() => model.spread(2 ** 32 + 1), /2\^31 elements/);
  assert.equal(model([7])[0].found.data[0], 7);
});

test("state is each instance's own, and calls leak nothing", async () => {
  const model = await load(new Blob([file])), other = model.instance();
  model([1, 2]);
  other.state.load(model.state.save());
  model.state.reset();
  assert.deepEqual([model([1])[1], other([1])[1]], [[1], [2, 1]]);
  const used = model.state.memoryInUse();
  model.spread(1000);
  assert.equal(model.state.memoryInUse(), used);
  other.dispose();
  raises(() => other([1]), /disposed/);
});

test("results outlive the growth of memory", async () => {
  const model = await load(file), [{ found }] = model([9]);
  assert.equal(model.methods.then(40_000_003).data[0], 3);
  assert.equal(found.data[0], 9);
});

test("weights stream in with progress, and bad files are refused", async () => {
  const pieces = Array.from({ length: Math.ceil(file.length / 9999) }, (_, i) => file.subarray(i * 9999, (i + 1) * 9999));
  const steps = [];
  const model = await load(new Response(ReadableStream.from(pieces)), { onProgress: (...step) => steps.push(step) });
  assert.ok(steps.length > 15);
  assert.deepEqual(steps.at(-1), [file.length, file.length]);
  assert.equal(model([39999])[0].found.data[0], 39999);
  await assert.rejects(load(file.subarray(0, -1)), /cut off/);
  await assert.rejects(load(Buffer.from("<!doctype html>")), /not WebAssembly/);
  await assert.rejects(load(new Response("", { status: 404 })), /status 404/);
  await assert.rejects(load(Buffer.from(file.toString("latin1").replace('"format":1', '"format":9'), "latin1")), /format 9/);
});
