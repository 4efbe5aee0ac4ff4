/** The layout worker's source, which the build puts in. */
declare const LAYOUT_WORKER: string;
declare module "*.css";
