import { expect, test } from 'vitest';
import * as calc from './calc.js';

test('adds', () => expect(calc.add(2, 2)).toBe(4));
test('adds zero', () => expect(calc.add(2, 0)).toBe(2));
