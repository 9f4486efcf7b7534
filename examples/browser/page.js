// Decodes the chosen file, has the worker run the model on it, and plots the answer.
const RATE = 16000;
const [file, status, plot] = ["file", "status", "plot"].map((id) => document.getElementById(id));
const worker = new Worker("worker.js", { type: "module" });
let samples;

function say(text, isError = false) {
  status.textContent = text;
  status.className = isError ? "error" : "";
}

function draw(probabilities) {
  const pen = plot.getContext("2d"), width = plot.width, top = 50, height = plot.height - 100;
  pen.clearRect(0, 0, width, plot.height);
  pen.fillStyle = "#b4bcc8";
  const peak = samples.reduce((most, x) => Math.max(most, Math.abs(x)), 1e-6), step = samples.length / width;
  for (let x = 0; x < width; ++x) {
    const size = samples.subarray(x * step, (x + 1) * step + 1).reduce((most, y) => Math.max(most, Math.abs(y)), 0);
    pen.fillRect(x, top + (height * (1 - size / peak)) / 2, 1, Math.max((height * size) / peak, 1));
  }
  Object.assign(pen, { strokeStyle: "#d9480f", fillStyle: "#d9480f", lineWidth: 4, font: "26px system-ui" });
  pen.beginPath();
  probabilities.forEach((p, i) => pen.lineTo(((i + 0.5) * width) / probabilities.length, top + height * (1 - p)));
  pen.stroke();
  pen.fillText("probability of a voice, from 0 to 1", 12, 32);
  pen.fillStyle = "#333";
  const seconds = samples.length / RATE;
  for (let t = 0; t < seconds; t += Math.ceil(seconds / 10)) pen.fillText(`${t} s`, (t / seconds) * width + 6, plot.height - 12);
}

worker.onerror = () => say("The worker cannot start. Have you compiled the model into this folder?", true);
worker.onmessage = ({ data: { loaded, total, error, probabilities, milliseconds } }) => {
  file.disabled = total !== undefined;
  if (error) return say(error, true);
  if (total) return say(`Loading the model: ${Math.round((100 * loaded) / total)}%`);
  if (!probabilities) return say("Choose a file");
  draw(probabilities);
  const seconds = samples.length / RATE, share = probabilities.filter((p) => p > 0.5).length / probabilities.length;
  say(`${(share * seconds).toFixed(1)} s of voice in ${seconds.toFixed(1)} s, found in ${milliseconds.toFixed(0)} ms`);
};

file.onchange = async () => {
  if (!file.files.length) return;
  try {
    samples = (await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await file.files[0].arrayBuffer())).getChannelData(0);
  } catch {
    return say(`This browser cannot decode ${file.files[0].name}`, true);
  }
  file.disabled = true;
  say("Running");
  worker.postMessage({ samples, rate: RATE });
};
