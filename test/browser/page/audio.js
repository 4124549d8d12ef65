/* global AudioWorkletNode, OfflineAudioContext */
import workletUrl from "./worklet.js?worker&url";

globalThis.inAudioWorklet = async () => {
  const context = new OfflineAudioContext(1, 128, 48_000);
  await context.audioWorklet.addModule(workletUrl);
  const node = new AudioWorkletNode(context, "solver");
  node.connect(context.destination);
  const report = new Promise((resolve, reject) => {
    node.port.onmessage = ({ data }) => resolve(data);
    node.onprocessorerror = ({ message }) => reject(new Error(message));
  });
  await context.startRendering();
  return report;
};
