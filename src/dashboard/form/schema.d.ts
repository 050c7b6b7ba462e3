/** As much of JSON Schema as config.schema.json uses. */
export interface Schema {
  type?: string | string[];
  description?: string;
  enum?: string[];
  default?: string | number | boolean;
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | false;
  $ref?: string;
  $defs?: Record<string, Schema>;
}
