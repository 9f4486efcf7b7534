// Runs one instance of a WebAssembly model for _wasm.py, which describes the messages.
import { readSync, writeSync } from "node:fs";
import { load, RunError } from "./loader.mjs";

const channel = Number(process.argv[2]);
const ARRAYS = {
  bool: Uint8Array, u8: Uint8Array, i8: Int8Array, i16: Int16Array, i32: Int32Array, i64: BigInt64Array,
  f16: Uint16Array, bf16: Uint16Array, f32: Float32Array, f64: Float64Array, c64: Float32Array, c128: Float64Array,
};

function read(count) {
  const bytes = new Uint8Array(count);
  for (let done = 0; done < count; ) done += readSync(channel, bytes, done, Math.min(count - done, 1 << 30)) || process.exit(0);
  return bytes;
}

function write(file, bytes) {
  for (let done = 0; done < bytes.length; ) done += writeSync(file, bytes, done, Math.min(bytes.length - done, 1 << 30));
}

function receive() {
  const { blobs, ...message } = JSON.parse(new TextDecoder().decode(read(new Uint32Array(read(4).buffer)[0])));
  return [message, blobs.map(read)];
}

function send(message, blobs = []) {
  const text = Buffer.from(JSON.stringify({ ...message, blobs: blobs.map((blob) => blob.byteLength) }));
  for (const part of [Uint32Array.of(text.length), text, ...blobs]) write(channel, new Uint8Array(part.buffer, part.byteOffset, part.byteLength));
}

function decode([kind, x], blobs, tensors) {
  const all = () => x.map((item) => decode(item, blobs, tensors));
  switch (kind) {
    case "default": return undefined;
    case "int": return BigInt(x);
    case "float": return Number(x);
    case "complex": return { real: all()[0], imag: all()[1] };
    case "list": return all();
    case "tuple": return Object.freeze(all());
    case "dict": return new Map(all());
    case "tensor": {
      const Items = ARRAYS[x.dtype];
      return (tensors[x.number] ??= { ...x, sentShape: x.shape, data: new Items(blobs[x.blob].buffer, x.start, x.bytes / Items.BYTES_PER_ELEMENT) });
    }
    default: return x;
  }
}

function encode(x, blobs) {
  const all = (items) => Array.from(items, (item) => encode(item, blobs));
  if (typeof x === "bigint") return ["int", String(x)];
  if (typeof x === "number") return ["float", Object.is(x, -0) ? "-0" : String(x)];
  if (typeof x !== "object" || x === null) return ["plain", x ?? null];
  if (x instanceof Map) return ["dict", all(x)];
  if (Array.isArray(x)) return [Object.isFrozen(x) ? "tuple" : "list", all(x)];
  if (x.__class__) return ["object", all(Object.entries(x))];
  if (!x.shape) return ["complex", all([x.real, x.imag])];
  const data = x.dtype === "i64" && x.data instanceof Int32Array ? BigInt64Array.from(x.data, BigInt) : x.data;
  return ["tensor", { dtype: x.dtype, shape: x.shape, blob: blobs.push(data) - 1 }];
}

/** The arguments that the loader has given another shape: each as a view of its array, or as a copy. */
function changesOf(tensors, blobs) {
  const changed = tensors.filter((x) => x.shape !== x.sentShape);
  return changed.map(({ number, shape, strides, offset, dtype, data }) => [number, strides ? ["view", { shape, strides, offset }] : encode({ dtype, shape, data }, blobs)]);
}

let model;
const commands = {
  async open(_, [file]) {
    model = await load(file, { exact: true, print: (text, isWarning) => write(isWarning ? 2 : 1, Buffer.from(text)) });
  },
  call({ method, args, records }, given, tensors) {
    for (const [tensor, record] of decode(records, given, tensors)) tensor.autograd = record;
    return model.methods[method](...decode(["list", args], given, tensors));
  },
  attribute: ({ path }) => model.attribute(path),
  names: ({ path }) => model.attributeNames(path),
  files: () => new Map(Array.from(model.extraFiles(), ([name, data]) => [name, { dtype: "u8", shape: [], data }])),
  reset: () => model.state.reset(),
  save: () => ({ dtype: "u8", shape: [], data: model.state.save() }),
  load: (_, [bytes]) => model.state.load(bytes),
  seed: ({ seed }) => model.state.seed(BigInt(seed)),
  memory: () => BigInt(model.state.memoryInUse()),
};

for (;;) {
  const [message, given] = receive();
  const blobs = message.command === "call" ? [...given] : [];
  const tensors = [];
  let reply;
  try {
    reply = { result: encode(await commands[message.command](message, given, tensors), blobs) };
  } catch (error) {
    if (!(error instanceof RunError)) throw error;
    reply = { error: error.message };
  }
  const records = tensors.filter((x) => x.autogradNow).map((x) => [x.number, encode(x.autogradNow, blobs)]);
  send({ ...reply, records, changes: changesOf(tensors, blobs) }, blobs);
}
