// Written by Quench, which will overwrite any changes.

/** The array of each dtype. The 16-bit floats are their bits, and a complex number is two items. */
export interface Arrays {
  bool: Uint8Array;
  u8: Uint8Array;
  i8: Int8Array;
  i16: Int16Array;
  i32: Int32Array;
  i64: Int64Data;
  f16: Uint16Array;
  bf16: Uint16Array;
  f32: Float32Array;
  f64: Float64Array;
  c64: Float32Array;
  c128: Float64Array;
}
export type DType = keyof Arrays;

/** A result's tensor is row-major, and the caller's own. */
export interface Tensor<D extends DType = DType> {
  dtype: D;
  shape: number[];
  data: Arrays[D];
}

export type Numbers = number | bigint | boolean | Numbers[];
export type Data<D extends DType> = Arrays[D] | (D extends "i64" ? BigInt64Array | Int32Array : never);
/** A bare typed array has rank 1. Strides and the offset count elements. */
export type TensorLike<D extends DType> =
  | { data: Data<D> | Numbers[]; shape: number[]; dtype?: D; strides?: number[]; offset?: number }
  | Data<D>
  | Numbers[]
  | number;

export interface Complex {
  real: number;
  imag: number;
}

/** An enum's member: its name, or what a result holds. */
export type Member<Name extends string> = Name | { name: Name };

/** A tuple is a frozen array. An int is a bigint only where a number could not hold it. */
export type Result =
  | null
  | boolean
  | number
  | bigint
  | string
  | Complex
  | Tensor
  | readonly Result[]
  | { [key: string]: Result }
  | Map<Result, Result>;

/** The model raised, an argument does not fit, memory ran out, or the file is bad. */
export class RunError extends Error {}

export interface State {
  reset(): void;
  /** The same bytes as on every other target. */
  save(): Uint8Array;
  load(bytes: ArrayBufferView | ArrayBuffer): void;
  seed(seed: number | bigint): void;
  memoryInUse(): number;
}

export interface Instance {
  /** Reaches a method whose name is taken. */
  methods: Methods;
  state: State;
  /** The present value of an attribute, by a path such as "encoder.chunk_size". */
  attribute<R extends Result = Result>(path: string): R;
  /** Those in the module at this path, or in the outermost. Null for an attribute that is no module. */
  attributeNames(path?: string): string[] | null;
  extraFiles(): Map<string, Uint8Array>;
  /** Another model with the same weights in memory, and fresh state. */
  instance(): Model;
  /** Frees the state for other instances at once. Otherwise the garbage collector does, some time after the model is dropped. */
  dispose(): void;
}

type Below<M, Name extends string> = { [Path in keyof M as Path extends `${Name}.${infer Rest}` ? Rest : never]: M[Path] };
type First<Path> = Path extends `${infer Name}.${string}` ? Name : Path;
/** Calling it runs `forward`. Its other methods and its submodules are properties. */
export type Module<M, Taken = never> = (M extends { __call__: infer F } ? F : M extends { forward: infer F } ? F : unknown) & {
  [Name in Exclude<First<keyof M> & string, Taken | keyof Function | "then">]: Name extends keyof M ? M[Name] : Module<Below<M, Name>>;
};
export type Model = Instance & Module<Methods, keyof Instance>;

export interface Options {
  /** Called as the bytes arrive. */
  onProgress?: (loaded: number, total: number) => void;
  signal?: AbortSignal;
  /** Takes what the model prints and warns, in place of the console. */
  print?: (text: string, isWarning: boolean) => void;
  /** Gives every int as a bigint and every dictionary as a Map. */
  exact?: boolean;
}

/** With no source, loads the `.wasm` file that has this module's name. In Node, a string may be a path. */
export function load(
  source?: string | URL | Response | Promise<Response> | Blob | ArrayBuffer | ArrayBufferView | ReadableStream,
  options?: Options,
): Promise<Model>;
