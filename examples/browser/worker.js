// Runs the model over a recording, one chunk after another, off the page's thread.
import { load } from "./vad.mjs";

const CHUNK = 512;
const report = (error) => postMessage({ error: error.message });
const loading = load("vad.wasm", { onProgress: (loaded, total) => postMessage({ loaded, total }) });
loading.then(() => postMessage({}), report);

async function detect({ samples, rate }) {
  const model = await loading, start = performance.now();
  model.state.reset();
  const probabilities = Float32Array.from({ length: Math.ceil(samples.length / CHUNK) }, (_, i) => {
    const data = new Float32Array(CHUNK);
    data.set(samples.subarray(i * CHUNK, (i + 1) * CHUNK));
    return model({ data, shape: [1, CHUNK] }, rate).data[0];
  });
  postMessage({ probabilities, milliseconds: performance.now() - start });
}

onmessage = ({ data }) => detect(data).catch(report);
