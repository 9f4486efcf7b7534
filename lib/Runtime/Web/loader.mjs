// Written by Quench, which will overwrite any changes.
//
// Loads a model that was compiled with `--target wasm`, in a browser, a worker or Node. This file is
// the same for every model. Tensors are copied in and out, so growing memory never affects the caller.

const FORMAT = 1, MIN_VERSION = 4;
const KIND = { none: 0, bool: 1, int: 2, float: 3, default: 4, device: 5, module: 6, tensor: 8, str: 9, list: 10, tuple: 11, dict: 12, object: 13, complex: 14 };
// The order of QuenchApi's functions in quench.h.
const API = "method create destroy call error resetState makeTensor makeString makeContainer release tensor string items lend endLoan saveState loadState memoryInUse seed observe format target unusable createWith setStream makeDeviceTensor lendDevice transfer watch releaseMemory keepMemory hasState base wasWritten moveTensor replaceTensor usesStorages setStorage takeChanges attribute attributeNames fields extraFiles usesAutograd setAutograd".split(" ");
// How many of them each version of the table has.
const API_LENGTHS = { 4: 29, 5: 36 };
// Each dtype's number, its array, and how many of that array's items make an element.
const DTYPES = {
  u8: [0, Uint8Array, 1], i8: [1, Int8Array, 1], i16: [2, Int16Array, 1], i32: [3, Int32Array, 1],
  i64: [4, BigInt64Array, 1], f32: [6, Float32Array, 1], f64: [7, Float64Array, 1],
  f16: [5, Uint16Array, 1], bf16: [15, Uint16Array, 1], bool: [11, Uint8Array, 1],
  c64: [9, Float32Array, 2], c128: [10, Float64Array, 2],
};
const BITS = { 1: Uint8Array, 2: Uint16Array, 4: Int32Array, 8: BigInt64Array };
// The layouts of QuenchValue and QuenchTensor.
const VALUE_BYTES = 16, MAX_RANK = 16, SIZES = 16, STRIDES = SIZES + 8 * MAX_RANK, TENSOR_BYTES = STRIDES + 8 * MAX_RANK;
const PAGE = 65536;
const encoder = new TextEncoder(), decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class RunError extends Error {
  name = "RunError";
}

function fail(message) {
  throw new RunError(message);
}

//===-- Reading the file ----------------------------------------------------------------------===//

/** Gives the bytes as an async iterable of chunks. */
async function chunksOf(source, signal) {
  if (source instanceof ArrayBuffer) return [new Uint8Array(source)];
  if (ArrayBuffer.isView(source)) return [bytesOf(source)];
  if (typeof source === "string" || source instanceof URL) {
    const isFile = globalThis.process?.versions?.node && !globalThis.location && !/^(https?|data|blob):/.test(source);
    if (isFile) {
      const name = "node:fs"; // Hidden from bundlers.
      const { createReadStream } = await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
      return createReadStream(/^file:/.test(source) ? new URL(source) : source, { highWaterMark: 1 << 20, signal });
    }
    source = await fetch(source, { signal });
  }
  if (source.ok === false) fail(`${source.url} cannot be fetched: status ${source.status}`);
  const reader = (source.body ?? source.stream?.() ?? source).getReader();
  return { [Symbol.asyncIterator]: () => ({ next: () => reader.read() }) };
}

function bytesOf(array) {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

class Stream {
  position = 0;
  #chunk = new Uint8Array();

  constructor(chunks) {
    this.chunks = (chunks[Symbol.asyncIterator] ?? chunks[Symbol.iterator]).call(chunks);
  }

  /** Hands the next bytes to `use` as they arrive, with how many have come before them. */
  async pipe(count, use) {
    for (let done = 0; done < count; ) {
      if (this.#chunk.length === 0) this.#chunk = (await this.chunks.next()).value ?? fail("the model's file is cut off");
      const piece = this.#chunk.subarray(0, count - done);
      this.#chunk = this.#chunk.subarray(piece.length);
      this.position += piece.length;
      use(piece, done);
      done += piece.length;
    }
  }

  async take(count) {
    const bytes = new Uint8Array(count);
    await this.pipe(count, (piece, done) => bytes.set(piece, done));
    return bytes;
  }
}

/** Reads up to the weights, and gives the module before them, its description and their size. */
async function readModule(stream) {
  const parts = [];
  const take = async (count) => parts[parts.push(await stream.take(count)) - 1];
  const number = async () => {
    const [byte] = await take(1);
    return byte < 128 ? byte : byte - 128 + 128 * (await number());
  };
  if (decoder.decode((await take(8)).subarray(0, 4)) !== "\0asm") fail("this is not WebAssembly; compile the model with --target wasm");
  for (let description; ; ) {
    const before = parts.length, [id] = await take(1), end = (await number()) + stream.position;
    const name = id === 0 ? decoder.decode(await take(await number())) : "";
    if (name === "quench.weights" && description) {
      const code = await new Blob(parts.slice(0, before)).arrayBuffer();
      return { code, description, weightBytes: end - stream.position };
    }
    const contents = await take(end - stream.position);
    if (name === "quench") description = JSON.parse(decoder.decode(contents));
    if (description?.format > FORMAT) fail(`the model has format ${description.format}, and this loader reads up to ${FORMAT}; use the loader that was written with it`);
  }
}

//===-- What the runtime imports --------------------------------------------------------------===//

/** As C's "%.*g". */
function formatReal(value, digits) {
  if (!Number.isFinite(value)) return value > 0 ? "inf" : value < 0 ? "-inf" : "nan";
  // JavaScript rounds a tie away from zero, and C to the even digit.
  const tie = new RegExp(`^(-?\\d\\.\\d{${digits - 1}})(?<=[02468]\\.?)50*(e.*)$`).exec(value.toExponential(100));
  if (tie) value = Number(tie[1] + tie[2]);
  const trimmed = (text) => (text.includes(".") ? text.replace(/\.?0*$/, "") : text);
  const [fraction, power] = value.toExponential(digits - 1).split("e");
  if (power >= -4 && power < digits) return trimmed(value.toFixed(digits - 1 - power));
  return `${trimmed(fraction)}e${power[0]}${power.slice(1).padStart(2, "0")}`;
}

/** As C's strtod. Gives the number and how many characters it took. */
function parseReal(text) {
  const [all = "", sign, word, whole, fraction = "", power = 0, decimal] =
    /^[ \t-\r]*([+-]?)(?:(inf(?:inity)?|nan(?:\(\w*\))?)|0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([+-]?\d+))?|((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?))/i.exec(text) ?? [];
  const size = word ? (/^i/i.test(word) ? Infinity : NaN) : whole !== undefined ? Number(`0x0${whole}${fraction}`) * 2 ** (power - 4 * fraction.length) : Number(decimal ?? 0);
  return [sign === "-" ? -size : size, all.length];
}

/** One copy of the module and its weights, which instances share. */
class Engine {
  #view;

  static async start(stream, options) {
    const { code, description, weightBytes } = await readModule(stream);
    const engine = Object.assign(new Engine(), description, { exact: options.exact });
    const print = options.print ?? ((text, isWarning) => console[isWarning ? "warn" : "log"](text.replace(/\n$/, "")));
    const total = stream.position + weightBytes, report = () => options.onProgress?.(stream.position, total);
    report();
    const { instance } = await WebAssembly.instantiate(code, { quench: engine.#imports(print) }).catch((error) =>
      fail(`this engine cannot run the model, which needs SIMD, and relaxed SIMD if it was compiled for that: ${error.message}`));
    const { memory, __heap_base, __indirect_function_table, quench_api, quench_scratch } = (engine.exports = instance.exports);
    const start = __heap_base.value >>> 0;
    try {
      memory.grow(Math.max(Math.ceil((start + weightBytes - memory.buffer.byteLength) / PAGE), 0));
    } catch {
      fail(`out of memory: the weights take ${weightBytes} bytes`);
    }
    await stream.pipe(weightBytes, (piece, done) => {
      engine.bytes(start + done, piece.length).set(piece);
      report();
    });
    const word = (i) => engine.view.getUint32(quench_api() + 4 * i, true);
    if (word(0) < MIN_VERSION) fail("the model is from a Quench before 0.3, which is no longer supported; compile it again");
    const functions = API.slice(0, API_LENGTHS[word(0)]).flatMap((name, i) => (name === "format" || name === "target" ? [] : [[name, __indirect_function_table.get(word(1 + i))]]));
    engine.api = Object.fromEntries(functions);
    engine.dropped = new FinalizationRegistry(engine.api.destroy);
    // Room for a QuenchTensor, two values and a count.
    engine.tensor = quench_scratch();
    [engine.first, engine.second, engine.count] = [0, 1, 2].map((i) => engine.tensor + TENSOR_BYTES + i * VALUE_BYTES);
    return engine;
  }

  #imports(print) {
    return {
      write: (isWarning, text, count) => print(decoder.decode(this.bytes(text, count)), Boolean(isWarning)),
      format: (value, digits, text) => encoder.encodeInto(formatReal(value, digits), this.bytes(text, 32)).written,
      parse: (text, length) => {
        const [value, taken] = parseReal(this.cString(text));
        this.view.setInt32(length >>> 0, taken, true);
        return value;
      },
      now: () => Date.now() + Math.random(), // It only seeds random numbers.
    };
  }

  /** Views are made anew after every call into the module, as growing memory empties them. */
  get view() {
    const { buffer } = this.exports.memory;
    return this.#view?.buffer === buffer ? this.#view : (this.#view = new DataView(buffer));
  }

  bytes(address, count) {
    return new Uint8Array(this.exports.memory.buffer, address >>> 0, count);
  }

  cString(address) {
    const rest = this.bytes(address);
    return decoder.decode(rest.subarray(0, rest.indexOf(0)));
  }

  /** A value is its kind, its detail and its payload. */
  read(address) {
    const { view } = this, kind = view.getInt32(address, true);
    return [kind, view.getInt32(address + 4, true), kind === KIND.float ? view.getFloat64(address + 8, true) : view.getBigInt64(address + 8, true)];
  }

  write(address, [kind, detail = 0, payload = 0n]) {
    const { view } = this;
    view.setInt32(address, kind, true);
    view.setInt32(address + 4, detail, true);
    kind === KIND.float ? view.setFloat64(address + 8, payload, true) : view.setBigInt64(address + 8, payload, true);
    return address;
  }
}

//===-- Arguments and results -----------------------------------------------------------------===//

const isNumber = (x) => typeof x === "number" || typeof x === "bigint";
const isTensor = (x) => ArrayBuffer.isView(x) || (Array.isArray(x.shape) && x.data?.length !== undefined);
const addressOf = ([, , payload]) => BigInt.asUintN(32, payload);
const isInteger = (dtype) => /^[iu]/.test(dtype);

function kindsFor(x) {
  if (x === null || x === undefined) return ["none"];
  if (typeof x === "boolean") return ["bool"];
  if (typeof x === "bigint") return ["int"];
  if (typeof x === "number") return Number.isInteger(x) ? ["float", "int", "tensor"] : ["float", "tensor"];
  if (typeof x === "string") return ["str"];
  if (typeof x !== "object") fail(`a model cannot take a ${typeof x}`);
  if (Array.isArray(x)) return Object.isFrozen(x) ? ["tuple", "list", "tensor"] : ["list", "tuple", "tensor"];
  if (isTensor(x)) return ArrayBuffer.isView(x) ? ["tensor"] : ["tensor", "record", "dict"];
  return isNumber(x.real) && isNumber(x.imag) ? ["complex", "record", "dict"] : ["dict", "record"];
}

/** The member of the parameter's type that the value is taken for. The runtime checks the rest. */
function formFor(x, form) {
  const members = (one) => (one?.kind === "union" ? one.items.flatMap(members) : one ? [one] : []);
  const kinds = kindsFor(x), fitting = kinds.flatMap((kind) => members(form).filter((member) => member.kind === kind));
  const isExact = (member) => (member.kind === "tensor" ? member.dtype === x.dtype || DTYPES[member.dtype][1] === (x.data ?? x).constructor : member.kind === "tuple" && member.items.length === x.length);
  return fitting.find((member) => member.kind === fitting[0].kind && isExact(member)) ?? fitting[0] ?? { kind: kinds[0], items: [], keys: [] };
}

function wholeNumber(x, bits) {
  if (typeof x === "number" && !Number.isSafeInteger(x)) fail(`${x} is not an exact integer`);
  if (BigInt.asIntN(bits, BigInt(x)) !== BigInt(x)) fail(`${x} does not fit in ${bits} bits`);
  return BigInt(x);
}

function fromPlainArray(numbers, dtype, bits) {
  if (dtype === "f16" || dtype === "bf16") fail(`${dtype} elements must be given as a Uint16Array of their bits`);
  if (dtype === "i64") return BigInt64Array.from(numbers, (x) => wholeNumber(x, bits));
  const data = DTYPES[dtype][1].from(numbers, dtype === "bool" ? Boolean : Number);
  const lost = isInteger(dtype) ? data.findIndex((x, i) => x !== Number(numbers[i])) : -1;
  return lost < 0 ? data : fail(`${numbers[lost]} is not a value of ${dtype}`);
}

function denseStrides(shape) {
  return shape.map((_, d) => shape.slice(d + 1).reduce((all, size) => all * Math.max(size, 1), 1));
}

/** A tensor whose `data` has its dtype's own kind of array. `given` is the caller's array. */
function asTensor(x, wanted, bits) {
  if (ArrayBuffer.isView(x) || isNumber(x[0])) x = { data: x, shape: [x.length / (DTYPES[wanted]?.[2] ?? 1)] };
  if (!isTensor(x)) {
    const shape = [];
    for (let row = x; Array.isArray(row); row = row[0]) shape.push(row.length);
    const flat = (row, d) => (d === shape.length ? [row] : row?.length === shape[d] ? row.flatMap((item) => flat(item, d + 1)) : fail("its rows have different lengths"));
    x = { data: flat(x, 0), shape };
  }
  let { data, dtype } = x;
  const { shape, offset = 0, strides = denseStrides(shape) } = x;
  const own = Object.keys(DTYPES).find((name) => data instanceof DTYPES[name][1]) ?? (data instanceof Uint8ClampedArray ? "u8" : undefined);
  dtype ??= !own || DTYPES[own][1] === DTYPES[wanted]?.[1] || (wanted === "i64" && isInteger(own)) ? (wanted ?? "f32") : own;
  if (!Object.hasOwn(DTYPES, dtype)) fail(`there is no dtype ${dtype}`);
  const [, Items, parts] = DTYPES[dtype];
  if (!(data instanceof Items)) data = fromPlainArray(data, dtype, bits);
  else if (dtype === "i64" && bits === 32) data.forEach((item) => wholeNumber(item, bits));
  if (shape.length > MAX_RANK || strides.length !== shape.length || ![...shape, ...strides, offset].every(Number.isSafeInteger) || shape.some((size) => size < 0))
    fail(`[${shape}] is not the shape of a tensor`);
  const reach = (sign) => shape.reduce((all, size, d) => all + (strides[d] * sign > 0 ? (size - 1) * strides[d] : 0), offset);
  const fits = x.strides ? shape.includes(0) || (reach(-1) >= 0 && (reach(1) + 1) * parts <= data.length) : (offset + shape.reduce((a, b) => a * b, 1)) * parts === data.length && offset >= 0;
  if (!fits) fail(`${data.length} numbers do not fit the shape [${shape}]`);
  return { dtype, shape, strides, offset, data, given: x.data, object: x };
}

/** The values that one call has made, which are released with it. */
class Call {
  held = [];
  tensors = [];
  byObject = new Map();
  stretches = [];

  constructor(engine, instance) {
    Object.assign(this, { engine, instance, api: engine.api, bits: engine.int32 ? 32 : 64 });
  }

  check(status) {
    if (status) fail(this.engine.cString(this.api.error(this.instance)));
  }

  /** Runs a function of the interface that writes a value last. */
  make(name, ...args) {
    this.check(this.api[name](this.instance, ...args, this.engine.first));
    return this.hold();
  }

  hold() {
    return this.held[this.held.push(this.engine.read(this.engine.first)) - 1];
  }

  end() {
    for (const value of this.held) this.api.release(this.instance, this.engine.write(this.engine.first, value));
  }

  /** Gives an address, and the value that owns it. */
  allocate(count) {
    const address = this.engine.exports.quench_buffer(this.instance, count, this.engine.first) >>> 0;
    return address ? [address, this.hold()] : fail(`out of memory: cannot allocate ${count} bytes`);
  }

  /** These two give an address and a count, as the interface takes them. */
  putBytes(bytes) {
    const [address] = this.allocate(bytes.length);
    this.engine.bytes(address, bytes.length).set(bytes);
    return [address, BigInt(bytes.length)];
  }

  putValues(makers) {
    const values = makers.map((make) => make()), [address] = this.allocate(values.length * VALUE_BYTES);
    values.forEach((value, i) => this.engine.write(address + i * VALUE_BYTES, value));
    return [address, BigInt(values.length)];
  }

  /** Gives a function that makes the value, once all tensors are known and have been placed. */
  plan(x, parameter) {
    const { kind, items, keys, dtype } = formFor(x, parameter);
    const container = (code, makers) => () => this.make("makeContainer", code, ...this.putValues(makers));
    const constant = (payload) => () => [KIND[kind], 0, payload];
    switch (kind) {
      case "none": return constant(0n);
      case "bool": return constant(BigInt(x));
      case "int": return constant(wholeNumber(x, this.bits));
      case "float": return constant(x);
      case "str": return () => this.make("makeString", ...this.putBytes(encoder.encode(x)));
      case "complex": return container(KIND.complex, [x.real, x.imag].map((part) => this.plan(Number(part))));
      case "list":
      case "tuple": return container(KIND[kind], Array.from(x, (item, i) => this.plan(item, items[kind === "list" ? 0 : i])));
      case "tensor": {
        // An object that is passed twice is one tensor.
        const byDtype = this.byObject.get(x) ?? new Map();
        if (isTensor(x)) this.byObject.set(x, byDtype);
        if (!byDtype.has(dtype)) {
          byDtype.set(dtype, asTensor(x, dtype, this.bits));
          this.tensors.push(byDtype.get(dtype));
        }
        const tensor = byDtype.get(dtype);
        return () => (tensor.value ??= this.makeTensor(tensor));
      }
      default:
        return container(KIND.dict, [...(x instanceof Map ? x : Object.entries(x))].flatMap(([key, item]) =>
          kind === "record" ? [this.plan(key), this.plan(item, items[keys.indexOf(key)])] : [this.plan(key, items[0]), this.plan(item, items[1])]));
    }
  }

  /** Arrays that overlap are copied as one stretch, so that the model sees them overlap too. */
  placeTensors() {
    const last = new Map();
    for (const tensor of this.tensors.sort((a, b) => a.data.byteOffset - b.data.byteOffset)) {
      const { buffer, byteOffset, byteLength } = tensor.data;
      if (!(last.get(buffer)?.end > byteOffset)) last.set(buffer, this.stretches[this.stretches.push({ buffer, begin: byteOffset, end: 0, width: 1, count: 0 }) - 1]);
      const stretch = (tensor.stretch = last.get(buffer));
      stretch.end = Math.max(stretch.end, byteOffset + byteLength);
      stretch.width = Math.max(stretch.width, tensor.data.BYTES_PER_ELEMENT);
      stretch.count += 1;
    }
    for (const stretch of this.stretches) {
      const skew = stretch.begin % stretch.width; // Each array in the copy must be aligned.
      [stretch.address, stretch.owner] = this.allocate(skew + stretch.end - stretch.begin);
      stretch.before = new Uint8Array(skew + stretch.end - stretch.begin);
      stretch.before.set(new Uint8Array(stretch.buffer, stretch.begin, stretch.end - stretch.begin), skew);
      stretch.begin -= skew;
      this.engine.bytes(stretch.address, stretch.before.length).set(stretch.before);
    }
  }

  makeTensor({ dtype, shape, strides, offset, data, stretch, object: { storage } }) {
    const { engine } = this, { view, tensor } = engine, [code, Items, parts] = DTYPES[dtype];
    const start = data.byteOffset - stretch.begin + offset * parts * Items.BYTES_PER_ELEMENT;
    view.setUint32(tensor, stretch.address + start, true);
    view.setInt32(tensor + 4, code, true);
    view.setInt32(tensor + 8, shape.length, true);
    shape.forEach((size, d) => {
      view.setBigInt64(tensor + SIZES + 8 * d, BigInt(size), true);
      view.setBigInt64(tensor + STRIDES + 8 * d, BigInt(strides[d]), true);
    });
    const value = this.make("makeTensor", tensor, 0, 0);
    engine.exports.quench_attach(engine.first, engine.write(engine.second, stretch.owner));
    // Python tells of the storage that `data` is a part of.
    this.api.setStorage?.(engine.first, BigInt(storage ? storage.bytesBefore - start : 0), stretch.count === 1 && !storage?.isShared);
    return value;
  }

  /** Gives an argument's object the shape that the model has given the tensor, and a copy if that has left its array. */
  reportChanges() {
    const { engine, api } = this;
    if (!api.usesStorages?.()) return;
    api.takeChanges(engine.first, this.instance);
    const changes = this.hold();
    if (changes[0] === KIND.none) return;
    const [list, length] = this.contents("items", changes), byHandle = new Map(this.tensors.map((tensor) => [addressOf(tensor.value), tensor]));
    for (let i = 0; i < length; i += 2) {
      const tensor = byHandle.get(addressOf(engine.read(list + i * VALUE_BYTES))), now = engine.read(list + (i + 1) * VALUE_BYTES);
      if (!tensor || Object.isFrozen(tensor.object)) continue;
      const { data, stretch, object } = tensor, { dtype, shape, strides, address } = this.describe(now), parts = DTYPES[dtype][2];
      const offset = (address - stretch.address + stretch.begin - data.byteOffset) / (parts * data.BYTES_PER_ELEMENT);
      const last = shape.reduce((all, size, d) => all + (size - 1) * strides[d], offset);
      const stays = offset >= 0 && (last + 1) * parts <= data.length && !shape.includes(0);
      Object.assign(object, stays ? { shape, strides, offset } : { ...this.takeTensor(now), strides: undefined, offset: 0 });
    }
  }

  /** Copies only the elements that the model has changed, as others may write to the arrays meanwhile. */
  writeBack() {
    const { engine, api } = this;
    const written = new Set(this.stretches.filter(({ owner }) => api.wasWritten?.(engine.write(engine.first, owner)) ?? true));
    // Any number of tensors may lie in one array.
    for (const { dtype, data, given, stretch } of new Map(this.tensors.map((tensor) => [tensor.data, tensor])).values()) {
      if (!written.has(stretch)) continue;
      const start = data.byteOffset - stretch.begin, Bits = BITS[data.BYTES_PER_ELEMENT], room = 8 * given.BYTES_PER_ELEMENT || 54;
      const before = new Bits(stretch.before.buffer, start, data.length), after = new Bits(engine.view.buffer, stretch.address + start, data.length);
      const target = new Bits(data.buffer, data.byteOffset, data.length);
      for (let i = 0; i < after.length; ++i) {
        if (after[i] === before[i]) continue;
        target[i] = after[i];
        if (given !== data) given[i] = dtype === "i64" && typeof given[i] !== "bigint" ? Number(wholeNumber(data[i], room)) : data[i];
      }
    }
  }

  contents(name, value) {
    const { engine } = this, address = this.api[name](engine.write(engine.first, value), engine.count) >>> 0;
    return [address, Number(engine.view.getBigInt64(engine.count, true))];
  }

  describe(value) {
    const { engine } = this, { tensor } = engine;
    this.api.tensor(engine.write(engine.first, value), tensor);
    const { view } = engine, numbers = (start) => Array.from({ length: view.getInt32(tensor + 8, true) }, (_, d) => Number(view.getBigInt64(tensor + start + 8 * d, true)));
    const dtype = Object.keys(DTYPES).find((name) => DTYPES[name][0] === view.getInt32(tensor + 4, true));
    return { dtype, shape: numbers(SIZES), strides: numbers(STRIDES), address: view.getUint32(tensor, true) };
  }

  takeTensor(value) {
    const { engine } = this, { dtype, shape, strides, address } = this.describe(value);
    const [, Items, parts] = DTYPES[dtype], dense = denseStrides(shape);
    const all = new Items(engine.view.buffer), data = new Items(shape.reduce((a, b) => a * b, parts));
    const denseFrom = shape.findLastIndex((size, d) => size > 1 && strides[d] !== dense[d]) + 1;
    const run = parts * (dense[denseFrom - 1] ?? data.length / parts);
    const copy = (from, to, d) => {
      if (d < denseFrom) for (let i = 0; i < shape[d]; ++i) copy(from + i * strides[d] * parts, to + i * dense[d] * parts, d + 1);
      else if (run === 1) data[to] = all[from];
      else data.set(all.subarray(from, from + run), to);
    };
    if (data.length) copy(address / Items.BYTES_PER_ELEMENT, 0, 0);
    return { dtype, shape, data: dtype === "i64" && engine.int32 ? Int32Array.from(data, (x) => Number(wholeNumber(x, 32))) : data };
  }

  itemsOf(container) {
    const [address, length] = this.contents("items", container);
    return Array.from({ length }, (_, i) => this.engine.read(address + i * VALUE_BYTES));
  }

  read(name, ...args) {
    return this.api[name] ? this.make(name, ...args) : fail("the model is too old to be read from; compile it again");
  }

  readAt(name, path) {
    return this.take(this.read(name, this.putBytes(encoder.encode(`${path}\0`))[0]));
  }

  extraFiles() {
    const items = this.itemsOf(this.read("extraFiles")).map((item) => this.engine.bytes(...this.contents("string", item)).slice());
    return new Map(items.flatMap((name, i) => (i % 2 ? [] : [[decoder.decode(name), items[i + 1]]])));
  }

  take(value) {
    const [kind, , payload] = value, { engine } = this;
    switch (kind) {
      case KIND.none: return null;
      case KIND.bool: return payload !== 0n;
      case KIND.int: return Number.isSafeInteger(Number(wholeNumber(payload, this.bits))) && !engine.exact ? Number(payload) : payload;
      case KIND.float: return payload;
      case KIND.device: return "cpu";
      case KIND.tensor: return this.takeTensor(value);
      case KIND.str: return decoder.decode(engine.bytes(...this.contents("string", value)));
      case KIND.module:
      case KIND.object: {
        const fields = this.take(this.read("fields", engine.write(engine.second, value)));
        return fields instanceof Map ? Object.fromEntries(fields) : fields;
      }
    }
    const items = this.itemsOf(value).map((item) => this.take(item));
    if (kind === KIND.complex) return { real: items[0], imag: items[1] };
    if (kind !== KIND.dict) return kind === KIND.tuple ? Object.freeze(items) : items;
    const entries = items.flatMap((key, i) => (i % 2 ? [] : [[key, items[i + 1]]]));
    return !engine.exact && entries.every(([key]) => typeof key === "string") ? Object.fromEntries(entries) : new Map(entries);
  }

  run(index, args) {
    const { name, parameters } = this.engine.methods[index];
    const makers = args.map((x, i) => {
      try {
        return x === undefined ? () => [KIND.default] : this.plan(x, parameters[i]?.form);
      } catch (error) {
        fail(`argument '${parameters[i]?.name ?? i}' of ${name}: ${error.message}`);
      }
    });
    // Python tells what autograd knows of a tensor, and takes it back.
    const known = this.api.usesAutograd?.() ? this.tensors.filter(({ object }) => object.autograd) : [];
    const entries = known.flatMap((tensor) => [() => tensor.value, this.plan(tensor.object.autograd)]);
    this.placeTensors();
    const values = this.putValues(makers), records = known.length && this.make("makeContainer", KIND.dict, ...this.putValues(entries));
    if (records) this.check(this.api.setAutograd(this.instance, this.engine.write(this.engine.first, records)));
    try {
      return this.take(this.make("call", BigInt(index), ...values));
    } finally {
      this.writeBack();
      this.reportChanges();
      const [list] = records ? this.contents("items", records) : [];
      known.forEach(({ object }, i) => (object.autogradNow = this.take(this.engine.read(list + (2 * i + 1) * VALUE_BYTES))));
    }
  }
}

//===-- The model -----------------------------------------------------------------------------===//

/** A function that runs `forward` and its hooks, with the other methods and the submodules as its properties. */
function moduleOf(methods, prefix, properties = {}) {
  const paths = Object.keys(methods), forward = methods[`${prefix}__call__`] ?? methods[`${prefix}forward`];
  const module = Object.assign((...args) => (forward ?? fail(`no method '${prefix}forward' was compiled; there are: ${paths.join(", ")}`))(...args), properties);
  for (const path of paths.filter((each) => each.startsWith(prefix))) {
    const [name, ...rest] = path.slice(prefix.length).split(".");
    // `await` would call a method named `then`.
    if (!(name in module) && name !== "then") module[name] = rest.length ? moduleOf(methods, `${prefix}${name}.`) : methods[path];
  }
  return module;
}

function instantiate(engine) {
  const { api } = engine;
  let instance = api.create(1) || fail("out of memory");
  const withCall = (body) => {
    const call = new Call(engine, instance || fail("the model has been disposed of"));
    try {
      return body(call);
    } catch (error) {
      throw error instanceof RangeError ? new RunError(`out of memory: ${error.message}`) : error;
    } finally {
      call.end();
    }
  };
  // Each method and the state refer to this function, and may outlive the model.
  engine.dropped.register(withCall, instance, withCall);
  const methods = Object.fromEntries(engine.methods.map(({ name }, index) => [name, (...args) => withCall((call) => call.run(index, args))]));
  return moduleOf(methods, "", {
    methods,
    state: {
      reset: () => withCall((call) => call.check(api.resetState(instance))),
      save: () => withCall((call) => engine.bytes(...call.contents("string", call.make("saveState"))).slice()),
      load: (bytes) => withCall((call) => call.check(api.loadState(instance, ...call.putBytes(ArrayBuffer.isView(bytes) ? bytesOf(bytes) : new Uint8Array(bytes))))),
      seed: (seed) => withCall(() => api.seed(instance, BigInt(seed))),
      memoryInUse: () => withCall(() => Number(api.memoryInUse(instance))),
    },
    attribute: (path) => withCall((call) => call.readAt("attribute", path)),
    attributeNames: (path = "") => withCall((call) => call.readAt("attributeNames", path)),
    extraFiles: () => withCall((call) => call.extraFiles()),
    instance: () => instantiate(engine),
    dispose() {
      engine.dropped.unregister(withCall);
      api.destroy(instance);
      instance = 0;
    },
  });
}

export async function load(source = import.meta.url.replace(/\.mjs([?#].*)?$/, ".wasm"), options = {}) {
  const stream = new Stream(await chunksOf(await source, options.signal));
  try {
    return instantiate(await Engine.start(stream, options));
  } finally {
    await stream.chunks.return?.();
  }
}
